package embedded

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/child/idmap"
	"github.com/thesis/thesis/internal/system"
)

const fixedFolders = "cannot remove a folder that its image has, outside volumes, since this kernel is older than 6.6"

// hasFixedFolders reports whether an overlay on the world's tmpfs refuses, with EIO, to remove a lower folder. It marks
// such a folder with an attribute, which in a user namespace is one that tmpfs holds only from Linux 6.6 on.
func hasFixedFolders(ids idmap.Map) bool {
	if ids.Kind == idmap.Root {
		return false
	}
	// This is a file of a tmpfs.
	fd, err := unix.MemfdCreate("thesis", unix.MFD_CLOEXEC)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	return errors.Is(unix.Fsetxattr(fd, "user.thesis", nil, 0), unix.EOPNOTSUPP)
}

// folderShortfalls is empty on a disk that can fail, which holds the attribute, and whose EIO is a fault's.
func (b *Backend) folderShortfalls(svc system.Service) []shortfall {
	if !svc.FromImage() || b.hooks.MountDisk != nil || !hasFixedFolders(idmap.Current()) {
		return nil
	}
	return []shortfall{lack(svc, `input/output error|i/o error|\bEIO\b`,
		"put a volume there, or use Linux 6.6 or later"+orDocker, fixedFolders)}
}
