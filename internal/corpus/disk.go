package corpus

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/thesis/thesis/pkg/schema"
)

// realDir refuses a path that is not itself a folder.
func realDir(path string) error {
	info, err := os.Lstat(path)
	if err == nil && !info.IsDir() {
		return schema.EvidenceDamaged.Reason("%s is a link or a file, not a folder", path).Try("move it away")
	}
	return err
}

// openRegular opens a file that must be neither a link nor a device or pipe.
func openRegular(path string, flag int) (*os.File, error) {
	seen, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) && flag&os.O_CREATE != 0 {
		return os.OpenFile(path, flag|os.O_EXCL, 0o666)
	}
	if err != nil {
		return nil, err
	}
	if !seen.Mode().IsRegular() {
		return nil, schema.EvidenceDamaged.Reason("%s is not a regular file", path).Try("put the file itself in its place")
	}
	return os.OpenFile(path, flag&^os.O_CREATE, 0)
}

// exists is false only for a path that is known to be absent.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// readDir lists a folder by name. One that is absent is empty.
func readDir(path string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

// replaceFile puts data at path, all of it or none, by way of a file in the
// folder temp.
func replaceFile(path string, data []byte, temp string) error {
	return replaceWith(path, temp, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

func replaceWith(path, temp string, write func(io.Writer) error) error {
	name := filepath.Join(temp, ".write-"+randomName())
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if err = errors.Join(write(f), f.Sync(), f.Close()); err == nil {
		err = os.Rename(name, path)
	}
	if err != nil {
		_ = os.Remove(name)
	}
	return err
}

// move renames, and makes the new name durable.
func move(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return errors.Join(syncPath(filepath.Dir(to)), syncPath(filepath.Dir(from)))
}

// syncPath flushes a file or a folder. Windows flushes only what is open for
// writing, so there each writer's own Sync has to do.
func syncPath(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	if err := errors.Join(f.Sync(), f.Close()); err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return fmt.Errorf("syncing: %w", err)
	}
	return nil
}

func syncTree(dir string) error {
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return syncPath(path)
	})
}

// sizeOf adds up the files under dir that keep accepts, or all of them for nil.
func sizeOf(dir string, keep func(rel string) bool) (total Size, err error) {
	err = walkFiles(dir, func(rel string, entry fs.DirEntry) error {
		if keep != nil && !keep(rel) {
			return nil
		}
		info, err := entry.Info()
		if err == nil {
			total += Size(info.Size())
		}
		return err
	})
	return total, err
}

// walkFiles visits all under dir but its folders, by slash-separated paths
// relative to it. It follows no link.
func walkFiles(dir string, visit func(rel string, entry fs.DirEntry) error) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		rel, err := filepath.Rel(dir, path)
		if err != nil {
			return err
		}
		return visit(filepath.ToSlash(rel), entry)
	})
}
