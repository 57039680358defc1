package archive

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// sampled is how much of each end of a file is part of its stamp.
const sampled = 32 << 10

// Stamp returns a text that is the same for as long as the archive at path is, or "" if it cannot promise that.
//
// It has each file's inode and change time, which unlike the modification time no program can set. For file systems
// that keep neither, it also has each file's ends, where the list of images and a compressed stream's checksum are.
func Stamp(path string) string {
	path, err := filepath.EvalSymlinks(path)
	if err != nil || !mayBeArchive(path) {
		return ""
	}
	sum, now := sha256.New(), time.Now()
	err = filepath.WalkDir(path, func(name string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := os.Stat(name)
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		inode, changed, ok := identity(info)
		if !ok || now.Sub(changed).Abs() < tick(changed) {
			return fs.ErrInvalid
		}
		fmt.Fprintf(sum, "%q %d %d %d %d\n", name, inode, changed.UnixNano(), info.ModTime().UnixNano(), info.Size())
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(sum, io.MultiReader(
			io.NewSectionReader(file, 0, sampled), io.NewSectionReader(file, max(0, info.Size()-sampled), sampled)))
		return err
	})
	if err != nil {
		return ""
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// mayBeArchive keeps a mistaken path, such as that of a home, from being walked.
func mayBeArchive(path string) bool {
	return slices.ContainsFunc([]string{"", ociIndex, dockerIndex}, func(name string) bool {
		info, err := os.Stat(filepath.Join(path, name))
		return err == nil && info.Mode().IsRegular()
	})
}

// tick is how long after a change another may still get the same time.
func tick(changed time.Time) time.Duration {
	if changed.Nanosecond() == 0 {
		return 2 * time.Second
	}
	return 20 * time.Millisecond
}
