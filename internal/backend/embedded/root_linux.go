package embedded

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/userns"
	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

const overlayHint = "use Linux 5.12 or later with overlayfs, and set XDG_CACHE_HOME to a folder on a local disk"

// imageRoot is an overlay: an image's layers, under a service's changes to them.
type imageRoot struct {
	layers []string
	// dir is where it is mounted, and changes is its folder on the world's disk.
	dir, changes string
}

// rootOf mounts a service's image and fills its volumes from it, unless that has been done.
func (b *Backend) rootOf(svc system.Service) (imageRoot, error) {
	b.rooting.Lock()
	defer b.rooting.Unlock()
	r := imageRoot{
		layers: svc.Root.Layers, dir: filepath.Join(b.own(svc), "root"),
		changes: filepath.Join(b.disk, "services", svc.Name),
	}
	if _, err := os.Stat(r.dir); err == nil {
		return r, nil
	}
	if err := r.mount(); err != nil {
		return r, err
	}
	return r, b.fillVolumes(svc, r.dir)
}

// mount replaces the last mount and all that is in it. An overlay remembers what it has seen of its upper layer, so
// one that outlived a power loss would show files that are gone.
func (r imageRoot) mount() error {
	upper, work := filepath.Join(r.changes, "upper"), filepath.Join(r.changes, "work")
	if err := errors.Join(renewMountPoint(r.dir), os.MkdirAll(upper, 0o755), os.MkdirAll(work, 0o755)); err != nil {
		return err
	}
	// As descriptors, the folders need no escaping, and the most layers that an image can have fit in the options.
	var folders []string
	all := append([]string{upper, work}, r.layers...)
	for i, path := range all {
		// The kernel refuses a layer twice, and the higher one hides all of the lower.
		if slices.Contains(all[:i], path) {
			continue
		}
		f, err := os.OpenFile(path, unix.O_PATH|unix.O_DIRECTORY, 0)
		if err != nil {
			return schema.HostUnfit.Reason("opening a layer of the image: %v", err)
		}
		defer f.Close()
		folders = append(folders, fmt.Sprint("/proc/self/fd/", f.Fd()))
	}
	options := fmt.Sprintf("upperdir=%s,workdir=%s,lowerdir=%s,index=off,metacopy=off,redirect_dir=nofollow",
		folders[0], folders[1], strings.Join(folders[2:], ":"))
	if userns.RunningInUserNS() {
		options += ",userxattr"
	}
	if err := unix.Mount("overlay", r.dir, "overlay", unix.MS_NODEV, options); err != nil {
		return schema.HostUnfit.Reason("mounting the image as an overlay: %v", err).Try(overlayHint)
	}
	return nil
}

// engineFiles are what an engine puts in every container, in place of whatever else the image has there.
var engineFiles = map[string]fs.FileMode{
	"/dev": fs.ModeDir, "/proc": fs.ModeDir, "/sys": fs.ModeDir, "/.dockerenv": 0,
	"/etc/hostname": 0, "/etc/hosts": 0, "/etc/resolv.conf": 0, "/etc/mtab": fs.ModeSymlink,
}

func (r imageRoot) addEngineFiles() error {
	for name, kind := range engineFiles {
		err := within(r.dir, filepath.Dir(name), func(root *os.Root, dir string) error {
			path := filepath.Join(dir, filepath.Base(name))
			if info, err := root.Lstat(path); err == nil && info.Mode().Type() == kind {
				return nil
			}
			if err := errors.Join(root.MkdirAll(dir, 0o755), root.RemoveAll(path)); err != nil {
				return err
			}
			switch kind {
			case fs.ModeDir:
				return root.Mkdir(path, 0o755)
			case fs.ModeSymlink:
				return root.Symlink("/proc/mounts", path)
			}
			return root.WriteFile(path, nil, 0o644)
		})
		if err != nil {
			return fmt.Errorf("making %s: %w", name, err)
		}
	}
	return nil
}
