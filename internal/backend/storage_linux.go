package backend

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/system"
)

// StorageSize is the size of a world's storage on this host. By default it is never more than half of the memory.
func StorageSize(sys system.System) int64 {
	var host unix.Sysinfo_t
	_ = unix.Sysinfo(&host) // It fails only for a bad pointer.
	return cmp.Or(sys.Storage, min(system.StorageSize, int64(host.Totalram)*int64(host.Unit)/2))
}

// Storage watches some file systems. A service that fills one whose size thesis chose has not failed.
type Storage struct {
	// Size is that of each.
	Size int64

	mu      sync.Mutex
	watched map[string]*os.File
	filled  bool
}

// TmpfsOptions returns the options of a tmpfs, with Size if it has none of its own.
func (s *Storage) TmpfsOptions(m system.Mount) string {
	if m.Sized() {
		return m.Options
	}
	return strings.TrimPrefix(fmt.Sprint(m.Options, ",size=", s.Size), ",")
}

// Watch has Full look at the file system that holds dir, in place of the last one of that name.
// It goes on doing so when that is unmounted.
func (s *Storage) Watch(name, dir string) error {
	f, err := os.OpenFile(dir, unix.O_PATH, 0)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := s.watched[name]; last != nil {
		s.filled = s.filled || full(last)
		_ = last.Close()
	} else if s.watched == nil {
		s.watched = map[string]*os.File{}
	}
	s.watched[name] = f
	return nil
}

// Full reports whether a watched file system is full, or has ever been found so.
func (s *Storage) Full() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.watched {
		s.filled = s.filled || full(f)
	}
	return s.filled
}

// full is true from nine tenths on: a database sets aside its files in large pieces, and is
// refused one while there is still room. It is also true of a disk that has lost its server.
func full(f *os.File) bool {
	var fs unix.Statfs_t
	err := unix.Fstatfs(int(f.Fd()), &fs)
	return errors.Is(err, unix.ENOTCONN) || err == nil && (fs.Bavail < fs.Blocks/10 || fs.Ffree < fs.Files/100)
}
