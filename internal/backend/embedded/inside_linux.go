package embedded

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"
)

// within calls fn with a path as a service whose root is top would resolve it. No link leads out of top, not even one
// that is made meanwhile.
func within(top, inside string, fn func(root *os.Root, path string) error) error {
	resolved, err := securejoin.SecureJoin(top, inside)
	if err != nil {
		return err
	}
	path, err := filepath.Rel(top, resolved)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()
	return fn(root, path)
}

// openWithin opens a path under top for mounting. If nothing is there, it makes a folder or an empty file.
func openWithin(top, inside string, isDir bool) (f *os.File, err error) {
	err = within(top, inside, func(root *os.Root, path string) (err error) {
		if _, missing := root.Lstat(path); errors.Is(missing, fs.ErrNotExist) && isDir {
			err = root.MkdirAll(path, 0o755)
		} else if errors.Is(missing, fs.ErrNotExist) {
			err = errors.Join(root.MkdirAll(filepath.Dir(path), 0o755), root.WriteFile(path, nil, 0o644))
		}
		if err == nil {
			f, err = root.OpenFile(path, unix.O_PATH, 0)
		}
		return err
	})
	return f, err
}

// bindWithin mounts a binding under top.
func bindWithin(top string, b binding) error {
	source, err := b.open()
	if err != nil {
		return err
	}
	defer source.Close()
	from, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := openWithin(top, b.target, from.IsDir())
	if err != nil {
		return err
	}
	defer target.Close()
	if to, err := target.Stat(); err == nil && to.IsDir() && !from.IsDir() {
		return errors.New("it is a folder in the image, and what is mounted there is a file")
	} else if err == nil && !to.IsDir() && from.IsDir() {
		return errors.New("it is a file in the image, and what is mounted there is a folder")
	}
	const all = unix.AT_EMPTY_PATH | unix.AT_RECURSIVE
	tree, err := unix.OpenTree(int(source.Fd()), "", all|unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	if b.readOnly {
		if err := unix.MountSetattr(tree, "", all, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
			return err
		}
	}
	return unix.MoveMount(tree, "", int(target.Fd()), "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

// renewMountPoint leaves an empty folder at dir. What was mounted there goes, also from the other services'
// namespaces, which have copies of the agent's mounts.
func renewMountPoint(dir string) error {
	if unix.Unmount(dir, unix.MNT_DETACH) == nil {
		// It is busy if a program's bind of the project holds a copy, which nothing uses.
		if err := os.Remove(dir); err != nil && !errors.Is(err, unix.EBUSY) {
			return err
		}
	}
	return os.MkdirAll(dir, 0o755)
}
