package embedded

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// makeVolume makes path an empty folder, or a copy of seed.
func makeVolume(path, seed string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if seed == "" {
		return os.Mkdir(path, 0o755)
	}
	seed, err := filepath.EvalSymlinks(seed)
	if err != nil {
		return err
	}
	return filepath.Walk(seed, func(from string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		to := path + from[len(seed):]
		switch {
		case info.IsDir() && info.Name() == stateDir:
			return filepath.SkipDir
		case info.IsDir():
			return os.Mkdir(to, info.Mode().Perm()|0o700)
		case info.Mode().IsRegular():
			return copyFile(from, to, info.Mode().Perm()|0o600)
		case info.Mode()&fs.ModeSymlink != 0:
			return copyLink(from, to)
		}
		return nil
	})
}

func copyFile(from, to string, mode fs.FileMode) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer out.Close()
	_, err = io.Copy(out, in)
	return err
}

func copyLink(from, to string) error {
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	return os.Symlink(target, to)
}
