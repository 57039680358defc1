package logfile

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	interval = 50 * time.Millisecond
	// maxLine is where a line with no end in sight is broken.
	maxLine = 256 << 10
	// tailSize is how much of a file is compared, to tell that it was rewritten.
	tailSize = 64
)

// Log is one service's log. It takes the service's output as an io.Writer, and
// remembers from one start to the next how far each file was read.
type Log struct {
	patterns []string
	// files are in the order found, so a rotated file comes before its successor.
	files []*file

	mu      sync.Mutex
	out     io.Writer
	midLine bool
}

// file is known by its inode, which a rename does not change.
type file struct {
	inode uint64
	// name is where it was last seen.
	name   string
	open   *os.File
	offset int64
	// tail is what was read just before offset.
	tail []byte
}

// New returns a log that writes to out. The patterns are system.Service.Logs.
func New(patterns []string, out io.Writer) *Log {
	return &Log{patterns: patterns, out: out}
}

// Write adds the service's own output.
func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(p) > 0 {
		l.midLine = p[len(p)-1] != '\n'
	}
	return l.out.Write(p)
}

// writeLines keeps text on lines of its own.
func (l *Log) writeLines(text []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.midLine {
		text = slices.Concat([]byte("\n"), text)
	}
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = slices.Concat(text, []byte("\n"))
	}
	l.midLine = false
	_, _ = l.out.Write(text)
}

// Follow copies new lines from the files under root, the service's root folder,
// for one life of the service. Call finish when that has ended: it copies the
// rest, and closes every file. No link leads out of root.
func (l *Log) Follow(root string) (finish func(), err error) {
	if len(l.patterns) == 0 {
		return func() {}, nil
	}
	dir, err := os.OpenFile(root, unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, fmt.Errorf("looking for the service's log files: %w", err)
	}
	stop, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		defer dir.Close()
		for ticks := time.Tick(interval); ; {
			select {
			case <-ticks:
				l.poll(rootFS{dir}, false)
			case <-stop:
				l.poll(rootFS{dir}, true)
				return
			}
		}
	}()
	return sync.OnceFunc(func() { close(stop); <-done }), nil
}

// Resume is for the moment before a life's program runs. A file that was read
// in an earlier life, and that a disk fault has since cut or changed, holds
// nothing new: it is not copied again.
func (l *Log) Resume(root string) error {
	if len(l.files) == 0 {
		return nil
	}
	dir, err := os.OpenFile(root, unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return fmt.Errorf("looking for the service's log files: %w", err)
	}
	defer dir.Close()
	// Of several that had a name, the last has it now.
	renumbered := map[string]bool{}
	for _, f := range slices.Backward(l.files) {
		if !renumbered[f.name] {
			renumbered[f.name] = true
			f.renumber(rootFS{dir})
		}
	}
	l.find(rootFS{dir})
	for _, f := range l.files {
		if f.open == nil {
			continue
		}
		if rewritten, _ := f.rewritten(); rewritten {
			f.copyLines(func([]byte) {}, true)
		}
		_ = f.open.Close()
		f.open = nil
	}
	return nil
}

// Missing reports whether there are patterns, and no file has matched any. Call it between lives.
func (l *Log) Missing() bool { return len(l.patterns) > 0 && len(l.files) == 0 }

func (l *Log) find(root rootFS) {
	for _, pattern := range l.patterns {
		names, _ := fs.Glob(root, pattern[1:])
		for _, name := range names {
			l.add(root, name)
		}
	}
}

func (l *Log) poll(root rootFS, last bool) {
	l.find(root)
	for _, f := range l.files {
		if f.open == nil {
			continue
		}
		var stat unix.Stat_t
		ended := last || unix.Fstat(int(f.open.Fd()), &stat) == nil && stat.Nlink == 0
		f.copyLines(l.writeLines, ended)
		if ended {
			_ = f.open.Close()
			f.open = nil
		}
	}
}

// add follows name from now on, if it is a file.
func (l *Log) add(root rootFS, name string) {
	open, err := root.open(name, unix.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return
	}
	info, err := open.Stat()
	if err != nil || !info.Mode().IsRegular() {
		_ = open.Close()
		return
	}
	inode := info.Sys().(*syscall.Stat_t).Ino
	switch i := slices.IndexFunc(l.files, func(f *file) bool { return f.inode == inode && (f.open == nil || f.is(info)) }); {
	case i < 0:
		l.files = append(l.files, &file{inode: inode, name: name, open: open})
	case l.files[i].open == nil:
		l.files[i].name, l.files[i].open = name, open
	default:
		l.files[i].name = name
		_ = open.Close()
	}
}

func (f *file) is(other fs.FileInfo) bool {
	info, err := f.open.Stat()
	return err == nil && os.SameFile(info, other)
}

// renumber gives a closed file the inode of the one that has its name, if that holds what was last read of it. An
// overlay in a user namespace, when it is mounted anew, has another inode for each file of the image that was changed.
func (f *file) renumber(root rootFS) {
	open, err := root.open(f.name, unix.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return
	}
	defer open.Close()
	if info, err := open.Stat(); err == nil && info.Mode().IsRegular() {
		if rewritten, err := (&file{open: open, offset: f.offset, tail: f.tail}).rewritten(); err == nil && !rewritten {
			f.inode = info.Sys().(*syscall.Stat_t).Ino
		}
	}
}

// rewritten reports whether the file has lost what was last read of it.
func (f *file) rewritten() (bool, error) {
	tail := make([]byte, len(f.tail))
	n, err := f.open.ReadAt(tail, f.offset-int64(len(tail)))
	if err != nil && err != io.EOF {
		return false, err
	}
	return !bytes.Equal(tail[:n], f.tail), nil
}

// copyLines passes on the whole lines added since the last call, or if the file has ended, all that was added.
func (f *file) copyLines(write func([]byte), ended bool) {
	if rewritten, err := f.rewritten(); err != nil {
		return
	} else if rewritten {
		f.offset, f.tail = 0, nil
	}
	info, err := f.open.Stat()
	for err == nil && f.offset < info.Size() {
		text := make([]byte, min(info.Size()-f.offset, maxLine))
		n, _ := f.open.ReadAt(text, f.offset)
		if end := bytes.LastIndexByte(text[:n], '\n') + 1; end > 0 || !ended && n < maxLine {
			n = end
		}
		if n == 0 {
			return
		}
		write(text[:n])
		f.offset, f.tail = f.offset+int64(n), bytes.Clone(text[max(n-tailSize, 0):n])
	}
}

// rootFS resolves names as a process whose root is the folder would.
type rootFS struct{ dir *os.File }

func (r rootFS) open(name string, flags uint64) (*os.File, error) {
	how := unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS}
	fd, err := unix.Openat2(int(r.dir.Fd()), name, &how)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return os.NewFile(uintptr(fd), name), nil
}

// Open implements fs.FS.
func (r rootFS) Open(name string) (fs.File, error) {
	return r.open(name, unix.O_RDONLY|unix.O_NONBLOCK)
}
