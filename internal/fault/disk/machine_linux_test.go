package disk_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/child/netns"
	"github.com/thesis/thesis/internal/fault/disk"
	"github.com/thesis/thesis/internal/fault/disk/server"
	"github.com/thesis/thesis/internal/testenv"
)

func TestMain(m *testing.M) {
	child.Play(server.Role)
	m.Run()
}

// mounted returns a disk, or nil outside the test's own namespaces.
func mounted(t *testing.T) *disk.Disk { return mountedWith(t, 1<<30) }

func mountedWith(t *testing.T, size int64) *disk.Disk {
	t.Parallel()
	testenv.NeedFUSE(t)
	if !testenv.Inside(t) {
		return nil
	}
	d, err := disk.Mount(t.TempDir(), size)
	require.NoError(t, err)
	t.Cleanup(func() {
		d.Close()
		require.NoError(t, unix.Unmount(d.Dir, unix.MNT_DETACH))
	})
	return d
}

// machine is a user of a disk.
type machine struct {
	disk *disk.Disk
	user disk.User
	ns   *os.File
}

func newMachine(t *testing.T, d *disk.Disk) machine {
	ns, err := netns.New()
	require.NoError(t, err)
	t.Cleanup(func() { _ = ns.Close() })
	user, err := d.Enrol(ns)
	require.NoError(t, err)
	return machine{d, user, ns}
}

// step is something done in a folder.
type step func(dir string) error

func (m machine) do(dir string, steps ...step) error {
	return netns.Do(m.ns, func() error {
		for _, s := range steps {
			if err := s(dir); err != nil {
				return err
			}
		}
		return nil
	})
}

func (m machine) losePower(t require.TestingT, torn bool, seed uint64) disk.Loss {
	losses, err := m.disk.Lose(disk.Outage{Users: []disk.User{m.user}, Torn: torn, Seed: seed})
	require.NoError(t, err)
	return losses[0]
}

func (m machine) impose(t *testing.T, r disk.Rule) int {
	r.User = m.user
	id, err := m.disk.Impose(r)
	require.NoError(t, err)
	return id
}

func folder(t require.TestingT, d *disk.Disk) string {
	dir, err := os.MkdirTemp(d.Dir, "")
	require.NoError(t, err)
	return dir
}

func with(name string, flags int, use func(*os.File) error) step {
	return func(dir string) error {
		f, err := os.OpenFile(filepath.Join(dir, name), flags, 0o644)
		if err != nil {
			return err
		}
		return errors.Join(use(f), f.Close())
	}
}

func writeWith(name string, flags int, text string) step {
	return with(name, os.O_WRONLY|os.O_CREATE|flags, func(f *os.File) error {
		_, err := f.WriteString(text)
		return err
	})
}

func put(name, text string) step { return writeWith(name, os.O_TRUNC, text) }
func add(name, text string) step { return writeWith(name, os.O_APPEND, text) }
func fsync(name string) step     { return with(name, os.O_RDONLY, (*os.File).Sync) }

func overwrite(name string, at int64, text string) step {
	return with(name, os.O_WRONLY, func(f *os.File) error { _, err := f.WriteAt([]byte(text), at); return err })
}

func allocate(name string, mode uint32, at, n int64) step {
	return with(name, os.O_WRONLY|os.O_CREATE, func(f *os.File) error {
		return unix.Fallocate(int(f.Fd()), mode, at, n)
	})
}

func truncate(name string, size int64) step {
	return func(dir string) error { return os.Truncate(filepath.Join(dir, name), size) }
}

func mkdir(name string) step {
	return func(dir string) error { return os.Mkdir(filepath.Join(dir, name), 0o755) }
}

func remove(name string) step {
	return func(dir string) error { return os.Remove(filepath.Join(dir, name)) }
}

func rename(from, to string, flags uint) step {
	return func(dir string) error {
		return unix.Renameat2(unix.AT_FDCWD, filepath.Join(dir, from), unix.AT_FDCWD, filepath.Join(dir, to), flags)
	}
}

func link(from, to string) step {
	return func(dir string) error { return os.Link(filepath.Join(dir, from), filepath.Join(dir, to)) }
}

// files maps each path to its text, or to "/" for a folder.
type files map[string]string

func list(t require.TestingT, dir string) files {
	found := files{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == ".":
			return err
		case entry.IsDir():
			found[path] = "/"
			return nil
		}
		text, err := os.ReadFile(filepath.Join(dir, path))
		found[path] = string(text)
		return err
	}))
	return found
}
