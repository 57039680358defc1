package archive

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/thesis/thesis/pkg/schema"
)

const whiteout, opaque = ".wh.", ".wh..wh..opq"

// DigestFiles digests the files that a container of the image would see. It leaves out their times, their order and
// their layers, which differ between builds of the same source.
func (i *Image) DigestFiles(ctx context.Context) (schema.Digest, error) {
	t := tree{files: map[string]schema.Digest{}, removed: map[string]bool{}, closed: map[string]bool{}}
	for _, l := range slices.Backward(i.layers) {
		if err := i.readLayer(ctx, l, t.addBelow); err != nil {
			return schema.Digest{}, refuse(ctx, i.label, fmt.Errorf("the layer %q: %w", l.name, damage(err)))
		}
	}
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(t.files)) {
		fmt.Fprintf(sum, "%q %s\n", name, t.files[name])
	}
	return schema.Digest(sum.Sum(nil)), nil
}

func (i *Image) readLayer(ctx context.Context, l layer, read func(io.Reader) error) error {
	m, err := i.store.open(l.name)
	if err != nil {
		return err
	}
	defer m.Close()
	plain, _, err := decompress(m.SectionReader)
	if err != nil {
		return err
	}
	defer plain.Close()
	return read(interruptible{ctx, plain})
}

// tree is what an image's upper layers show.
type tree struct {
	files map[string]schema.Digest
	// removed holds the paths that no lower layer shows, and closed those under which none shows anything.
	removed, closed map[string]bool
}

func (t tree) addBelow(layer io.Reader) error {
	files, removed, closed := map[string]schema.Digest{}, map[string]bool{}, map[string]bool{}
	for entries := tar.NewReader(layer); ; {
		h, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return err
		}
		name := path.Join("/", h.Name)
		switch dir, base := path.Dir(name), path.Base(name); {
		case base == opaque:
			closed[dir] = true
		case strings.HasPrefix(base, whiteout):
			name = path.Join(dir, base[len(whiteout):])
			removed[name], closed[name] = true, true
		default:
			if files[name], err = digestEntry(h, entries, files); err != nil {
				return err
			}
			if removed[name] = true; h.Typeflag != tar.TypeDir {
				closed[name] = true
			}
		}
	}
	maps.DeleteFunc(files, func(name string, _ schema.Digest) bool { return t.hides(name) })
	maps.Copy(t.files, files)
	maps.Copy(t.removed, removed)
	maps.Copy(t.closed, closed)
	return nil
}

func (t tree) hides(name string) bool {
	hidden := t.removed[name]
	for !hidden && name != "/" {
		name = path.Dir(name)
		hidden = t.closed[name]
	}
	return hidden
}

// digestEntry gives a hard link the digest of its file, since either may come first.
func digestEntry(h *tar.Header, content io.Reader, before map[string]schema.Digest) (schema.Digest, error) {
	if target, found := before[path.Join("/", h.Linkname)]; found && h.Typeflag == tar.TypeLink {
		return target, nil
	}
	sum := sha256.New()
	fmt.Fprintf(sum, "%c %o %d %d %q %q\n",
		h.Typeflag, h.Mode&0o7777, h.Uid, h.Gid, h.Linkname, h.PAXRecords["SCHILY.xattr.security.capability"])
	_, err := io.Copy(sum, content)
	return schema.Digest(sum.Sum(nil)), err
}
