package archive

import (
	"os"
	"path/filepath"
	"time"
)

// abandoned is the age at which a scratch folder is taken for that of a run that was killed.
const abandoned = 24 * time.Hour

// ScratchFolder makes a folder for the caller to remove. It is beside the cache, since the folder for temporary
// files is often memory.
func ScratchFolder() (string, error) {
	dir, err := os.UserCacheDir()
	if dir = filepath.Join(dir, "thesis", "scratch"); err == nil && os.MkdirAll(dir, 0o700) == nil {
		others, _ := os.ReadDir(dir)
		for _, other := range others {
			if info, err := other.Info(); err == nil && time.Since(info.ModTime()) > abandoned {
				_ = os.RemoveAll(filepath.Join(dir, other.Name()))
			}
		}
		if own, err := os.MkdirTemp(dir, ""); err == nil {
			return own, nil
		}
	}
	return os.MkdirTemp("", "thesis-")
}

// Scratch returns a new file that has no name, so that even a kill leaves nothing behind.
func Scratch() (*os.File, error) {
	dir, err := ScratchFolder()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	return os.CreateTemp(dir, "")
}
