package cache

import (
	"archive/tar"
	"errors"
	"fmt"
	"os"
	"path"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/child/idmap"
)

// nobody owns the files whose ids are beyond the Map's.
const nobody = 65534

// writer carries out a plan. Every path that it gives to the kernel is free of links.
type writer struct {
	*plan
	files int
}

func (p *plan) write() error {
	return inFolder(unix.AT_FDCWD, p.Files, func(files int) error {
		return inFolder(unix.AT_FDCWD, p.Dir, func(dir int) error { return writer{p, files}.make(dir, ".", &p.Root) })
	})
}

func inFolder(parent int, name string, do func(fd int) error) error {
	fd, err := unix.Openat(parent, name, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return &os.PathError{Op: "open", Path: name, Err: err}
	}
	defer unix.Close(fd)
	return do(fd)
}

// make carries out a step in the folder dir. at is the step's path in the image.
func (w writer) make(dir int, at string, s *step) (err error) {
	switch s.Type {
	case tar.TypeDir:
		if err = unix.Mkdirat(dir, s.Name, 0o700); err != nil {
			break
		}
		if err := inFolder(dir, s.Name, func(fd int) error { return w.fill(fd, at, s.Children) }); err != nil {
			return err
		}
		err = w.setAttributes(dir, s.Name, s)
	case tar.TypeChar:
		err = unix.Mknodat(dir, s.Name, unix.S_IFCHR, 0)
	case tar.TypeLink:
		err = inFolder(unix.AT_FDCWD, w.Lower[s.Layer], func(lower int) error {
			return unix.Linkat(lower, at, dir, s.Name, 0)
		})
	default:
		err = w.place(dir, s)
	}
	if err != nil {
		return fmt.Errorf("making %q: %w", at, err)
	}
	return nil
}

func (w writer) fill(dir int, at string, steps []step) error {
	for i := range steps {
		if err := w.make(dir, path.Join(at, steps[i].Name), &steps[i]); err != nil {
			return err
		}
	}
	return nil
}

func (w writer) place(dir int, s *step) error {
	number := strconv.Itoa(s.Number)
	if s.First {
		if err := w.create(number, s); err != nil {
			return err
		}
		if err := w.setAttributes(w.files, number, s); err != nil {
			return err
		}
	}
	if s.Last {
		return unix.Renameat(w.files, number, dir, s.Name)
	}
	return unix.Linkat(w.files, number, dir, s.Name, 0)
}

// create makes a file in plan.Files, unless reading the archive has made it.
func (w writer) create(number string, s *step) error {
	switch {
	case s.Type == tar.TypeSymlink:
		return unix.Symlinkat(s.Link, w.files, number)
	case s.Type == tar.TypeFifo:
		return unix.Mknodat(w.files, number, unix.S_IFIFO|0o600, 0)
	case s.Size == 0:
		return unix.Mknodat(w.files, number, unix.S_IFREG|0o600, 0)
	case s.CopyOf == nil:
		return nil
	}
	return inFolder(unix.AT_FDCWD, w.Lower[s.CopyOf.Layer], func(lower int) error {
		fd, err := unix.Openat(lower, s.CopyOf.Path, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		from := os.NewFile(uintptr(fd), s.CopyOf.Path)
		defer from.Close()
		return writeContent(path.Join(w.Files, number), from, s.Size, make([]byte, chunkSize))
	})
}

// setAttributes sets the owner first, since that clears setuid bits and capabilities.
func (w writer) setAttributes(dir int, name string, s *step) error {
	mode := s.Mode
	switch {
	case w.IDs.Kind != idmap.Single:
		uid, gid := within(s.UID, w.IDs.UIDs), within(s.GID, w.IDs.GIDs)
		if err := unix.Fchownat(dir, name, uid, gid, unix.AT_SYMLINK_NOFOLLOW); err != nil {
			return fmt.Errorf("giving it to %d:%d: %w", uid, gid, err)
		}
	case s.Type == tar.TypeDir:
		mode |= 0o500
	default:
		mode |= 0o400
	}
	if s.Type != tar.TypeSymlink {
		for key, value := range s.Xattrs {
			// As in Docker, an attribute that this user or this file system cannot set is left out.
			err := unix.Lsetxattr(fmt.Sprintf("/proc/self/fd/%d/%s", dir, name), key, []byte(value), 0)
			if errors.Is(err, unix.EIO) || isFull(err) {
				return err
			}
		}
		if err := unix.Fchmodat(dir, name, mode, 0); err != nil {
			return err
		}
	}
	modified := unix.Timespec{Sec: s.Seconds, Nsec: int64(s.Nanos)}
	return unix.UtimesNanoAt(dir, name, []unix.Timespec{modified, modified}, unix.AT_SYMLINK_NOFOLLOW)
}

func within(id, count int) int {
	if id < 0 || id >= count {
		return min(nobody, count-1)
	}
	return id
}
