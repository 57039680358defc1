package engine

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/moby/patternmatcher/ignorefile"
	"github.com/tonistiigi/fsutil"
	fstypes "github.com/tonistiigi/fsutil/types"

	"github.com/thesis/thesis/internal/system/dockerfile"
)

const (
	// stateDir holds the evidence, which changes with every run and may be huge.
	stateDir   = ".prothesis"
	ignoreName = ".dockerignore"
)

// folder is the files of a context that a build may see. It is an fsutil.FS.
type folder struct {
	dir   string
	files fsutil.FS
	// ignored are the patterns of what it leaves out.
	ignored []string
	// unreadable is the first failure to read it. BuildKit would send such a file as an empty one.
	unreadable atomic.Pointer[fs.PathError]
}

// openFolder leaves out what the first ignore file that exists lists. The folder's own comes last.
func openFolder(dir string, ignoreFiles ...string) (*folder, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, fmt.Errorf("the build context is missing: %w", err)
	}
	all, err := fsutil.NewFS(dir)
	if err != nil {
		return nil, fmt.Errorf("opening the build context: %w", err)
	}
	var ignored []string
	for _, path := range append(ignoreFiles, filepath.Join(dir, ignoreName)) {
		text, err := dockerfile.Read(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err == nil {
			ignored, err = ignorefile.ReadAll(bytes.NewReader(text))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		break
	}
	// BuildKit keeps its copy of a file whose size and time are the same, though the content may not be.
	// So each build gives the times another fraction of a millisecond, which its cache of steps ignores.
	fraction := rand.Int64N(int64(time.Millisecond))
	ignored = append(ignored, "**/"+stateDir)
	files, err := fsutil.NewFilterFS(all, &fsutil.FilterOpt{
		ExcludePatterns: ignored,
		Map: func(_ string, stat *fstypes.Stat) fsutil.MapResult {
			stat.Uid, stat.Gid = 0, 0
			stat.ModTime += fraction - stat.ModTime%int64(time.Millisecond)
			return fsutil.MapResultKeep
		},
	})
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", ignoreName, err)
	}
	return &folder{dir: dir, files: files, ignored: ignored}, nil
}

// Walk implements fsutil.FS.
func (f *folder) Walk(ctx context.Context, target string, visit fs.WalkDirFunc) error {
	return f.note(f.files.Walk(ctx, target, visit))
}

// Open implements fsutil.FS. As for Docker, a socket is an empty file.
func (f *folder) Open(name string) (io.ReadCloser, error) {
	if info, err := os.Lstat(filepath.Join(f.dir, name)); err == nil && info.Mode().Type() == fs.ModeSocket {
		return io.NopCloser(new(bytes.Buffer)), nil
	}
	file, err := f.files.Open(name)
	return file, f.note(err)
}

func (f *folder) note(err error) error {
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		f.unreadable.CompareAndSwap(nil, unreadable)
	}
	return err
}

func (f *folder) pack(ctx context.Context, w *tar.Writer) error {
	return f.Walk(ctx, "", func(name string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return addEntry(w, filepath.ToSlash(name), filepath.Join(f.dir, name))
	})
}

// copyTo makes a folder of just these files.
func (f *folder) copyTo(ctx context.Context, dir string) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	return f.Walk(ctx, "", func(name string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return copyEntry(filepath.Join(f.dir, name), filepath.Join(dir, name))
	})
}

func copyEntry(from, to string) error {
	info, err := os.Lstat(from)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		// Its owner must be able to fill it, and to remove it.
		return cmp.Or(os.Mkdir(to, 0o700), os.Chmod(to, info.Mode()|0o700))
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := os.Readlink(from)
		return cmp.Or(err, os.Symlink(target, to))
	case !info.Mode().IsRegular():
		return nil
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	made, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(made, source)
	return cmp.Or(err, made.Close(), os.Chmod(to, info.Mode()), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

func addText(w *tar.Writer, name string, text []byte) error {
	if err := w.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(text))}); err != nil {
		return err
	}
	_, err := w.Write(text)
	return err
}

func addEntry(w *tar.Writer, name, path string) error {
	info, err := os.Lstat(path)
	if err != nil || info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
		return err
	}
	link, _ := os.Readlink(path)
	header, err := tar.FileInfoHeader(info, link)
	if err != nil {
		return err
	}
	header.Name, header.Uid, header.Gid, header.Uname, header.Gname = name, 0, 0, "", ""
	if header.Typeflag != tar.TypeReg {
		return w.WriteHeader(header)
	}
	return addFile(w, header, path)
}

func addFile(w *tar.Writer, header *tar.Header, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := w.WriteHeader(header); err != nil {
		return err
	}
	if _, err = io.CopyN(w, file, header.Size); errors.Is(err, io.EOF) {
		return &os.PathError{Op: "read", Path: path, Err: errors.New("it shrank while being read")}
	}
	return err
}

// archive is a tar stream. Close returns once its writer has.
type archive struct {
	*io.PipeReader
	done chan struct{}
}

func pipe(pack func(*tar.Writer) error) archive {
	r, w := io.Pipe()
	a := archive{r, make(chan struct{})}
	go func() {
		defer close(a.done)
		files := tar.NewWriter(w)
		err := pack(files)
		if err == nil {
			err = files.Close()
		}
		_ = w.CloseWithError(err)
	}()
	return a
}

func (a archive) Close() error {
	err := a.PipeReader.Close()
	<-a.done
	return err
}
