package embedded

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"
)

// files returns the start of a regular file of a service, or nothing if it has none at that path.
type files func(path string) []byte

// maxFileRead bounds what is read of an account file or a script.
const maxFileRead = 4 << 20

// readStart takes what an open with readFlags returned.
func readStart(f *os.File, err error) []byte {
	if err != nil {
		return nil
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	start, _ := io.ReadAll(io.LimitReader(f, maxFileRead))
	return start
}

// readFlags keep a named pipe from holding up its reader.
const readFlags = os.O_RDONLY | unix.O_NONBLOCK | unix.O_NOFOLLOW

// read gives the files that the service has now.
func (v view) read(inside string) (start []byte) {
	_ = within(v.root, inside, func(root *os.Root, path string) error {
		start = readStart(root.OpenFile(path, readFlags, 0))
		return nil
	})
	return start
}

// layers are the lower folders of an overlay, the top one first, with no opaque folder. They
// can be read where nothing can be mounted.
type layers []string

// read gives the image's own files. No link leads out of it.
func (l layers) read(inside string) []byte {
	path, err := securejoin.SecureJoinVFS("/", inside, l)
	if err == nil {
		path, err = l.find(path)
	}
	if err != nil {
		return nil
	}
	return readStart(os.OpenFile(path, readFlags, 0))
}

// stat describes one of the image's own files.
func (l layers) stat(inside string) (fs.FileInfo, error) {
	path, err := securejoin.SecureJoinVFS("/", inside, l)
	if err != nil {
		return nil, err
	}
	return l.Lstat(path)
}

// Lstat implements securejoin.VFS.
func (l layers) Lstat(inside string) (fs.FileInfo, error) {
	path, err := l.find(inside)
	if err != nil {
		return nil, err
	}
	return os.Lstat(path)
}

// Readlink implements securejoin.VFS.
func (l layers) Readlink(inside string) (string, error) {
	path, err := l.find(inside)
	if err != nil {
		return "", err
	}
	return os.Readlink(path)
}

// find returns the host's path for what an overlay would show. It follows no link.
func (l layers) find(inside string) (string, error) {
	for name := range strings.SplitSeq(strings.TrimPrefix(filepath.Join("/", inside), "/"), "/") {
		var merged layers
		for _, dir := range l {
			if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
				break
			}
			path := filepath.Join(dir, name)
			info, err := os.Lstat(path)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return "", err
			}
			if isWhiteout := info.Mode()&fs.ModeCharDevice != 0; isWhiteout {
				break
			}
			if merged = append(merged, path); !info.IsDir() {
				break
			}
		}
		if l = merged; len(l) == 0 {
			return "", fs.ErrNotExist
		}
	}
	return l[0], nil
}
