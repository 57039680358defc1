package cache

import (
	"archive/tar"
	"math"
	"strings"
	"time"
)

// entry is what matters of a header in a layer's archive.
type entry struct {
	Name string
	// Type is a tar type flag. All devices are tar.TypeChar, and all plain files tar.TypeReg.
	Type byte
	Link string
	Size int64
	Attributes
}

// Attributes are those of a file or a folder. They are exported for encoding/gob.
type Attributes struct {
	Mode     uint32
	UID, GID int
	Seconds  int64
	Nanos    int
	Xattrs   map[string]string
}

func entryOf(h *tar.Header) (entry, error) {
	// Docker gives the epoch to a time that it cannot set.
	modified := h.ModTime
	if modified.Unix() < 0 || modified.After(time.Unix(0, math.MaxInt64)) {
		modified = time.Unix(0, 0)
	}
	// Cloned, since a header's strings may be parts of a much longer one.
	e := entry{Name: strings.Clone(h.Name), Type: h.Typeflag, Link: strings.Clone(h.Linkname), Attributes: Attributes{
		Mode: uint32(h.Mode & 0o7777), UID: h.Uid, GID: h.Gid, Seconds: modified.Unix(), Nanos: modified.Nanosecond(),
	}}
	switch h.Typeflag {
	case tar.TypeReg, tar.TypeGNUSparse, tar.TypeCont:
		e.Type, e.Size = tar.TypeReg, h.Size
	case tar.TypeChar, tar.TypeBlock:
		e.Type = tar.TypeChar
	case tar.TypeDir, tar.TypeSymlink, tar.TypeLink, tar.TypeFifo:
	default:
		return e, damaged("it has the unknown type %q", h.Typeflag)
	}
	for key, value := range h.PAXRecords {
		if name, ok := strings.CutPrefix(key, "SCHILY.xattr."); ok && keepsXattr(name) {
			if e.Xattrs == nil {
				e.Xattrs = map[string]string{}
			}
			e.Xattrs[strings.Clone(name)] = strings.Clone(value)
		}
	}
	return e, nil
}

// keepsXattr leaves out what would steer an overlay, and the labels of the machine that built the image.
func keepsXattr(name string) bool {
	return name == "security.capability" || strings.HasPrefix(name, "system.posix_acl_") ||
		strings.HasPrefix(name, "user.") && !strings.HasPrefix(name, "user.overlay.")
}
