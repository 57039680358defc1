package cache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/thesis/thesis/pkg/schema"
)

const elsewhere = "set XDG_CACHE_HOME to a folder of your own on a local file system, such as ext4, XFS, Btrfs or tmpfs"

// Dir returns the cache's folder, which need not exist.
func Dir() (string, error) {
	base := os.Getenv("XDG_CACHE_HOME")
	if base == "" {
		home := os.Getenv("HOME")
		if home == "" {
			return "", schema.ImageCacheUnusable.Reason(
				"there is no folder for the image cache: neither XDG_CACHE_HOME nor HOME is set").Try(elsewhere)
		}
		base = filepath.Join(home, ".cache")
	}
	if !filepath.IsAbs(base) {
		return "", unusable(base, errors.New("the path is not absolute"))
	}
	return filepath.Join(base, "thesis", "image-cache"), nil
}

// Exists reports whether there may be a cache in Dir, so that a command that only looks need not make one.
func Exists(dir string) bool {
	_, err := os.Stat(dir)
	return !errors.Is(err, fs.ErrNotExist)
}

func unusable(dir string, cause error) error {
	if isFull(cause) {
		return full(dir)
	}
	return schema.ImageCacheUnusable.Reason("the image cache cannot be in %s: %v", dir, cause).Try(elsewhere)
}

func isFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

func full(dir string) error {
	return schema.HostDiskFull.Reason("no space is left on the disk of the image cache, %s", dir).
		Try("free some, as with `thesis images prune`, or set XDG_CACHE_HOME to a folder on a larger disk")
}

// explain gives a reason to an error of the cache's own disk. Those of an image's source stay as they are.
func (c *Cache) explain(err error) error {
	_, ofSystem := errors.AsType[syscall.Errno](err)
	switch {
	case isOfSource(err) || !ofSystem:
		return err
	case isFull(err):
		return full(c.dir)
	}
	return schema.HostError.Reason("in the image cache, %s: %v", c.dir, err)
}

// checkFileSystem tries, in an empty folder, what images and overlays need of a file system.
func (c *Cache) checkFileSystem(empty string) error {
	file := filepath.Join(empty, "probe")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		return err
	}
	if _, err := os.Lstat(filepath.Join(empty, "PROBE")); !errors.Is(err, fs.ErrNotExist) {
		return unusable(c.dir, errors.New("its file system ignores the case of names, which an overlay does not allow"))
	}
	if err := os.Link(file, file+"-hard"); err != nil {
		return unusable(c.dir, fmt.Errorf("its file system has no hard links: %w", errors.Unwrap(err)))
	}
	if err := os.Symlink(file, file+"-soft"); err != nil {
		return unusable(c.dir, fmt.Errorf("its file system has no symbolic links: %w", errors.Unwrap(err)))
	}
	return nil
}
