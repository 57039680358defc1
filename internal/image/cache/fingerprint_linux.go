package cache

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// do gives a tree that cannot be read an empty fingerprint.
func (s survey) do(watch *os.File) answer {
	var a answer
	w := walker{watch: watch, watches: s.Watches}
	for _, tree := range s.Trees {
		sum, _ := w.fingerprint(tree)
		a.Fingerprints = append(a.Fingerprints, sum)
	}
	a.Watches = w.watches
	return a
}

// fingerprint digests the name, type, mode, owner, size and times of all that is in a tree. It reads no content.
func fingerprint(tree surveyed) (string, error) { return new(walker).fingerprint(tree) }

type walker struct {
	// watch, unless nil, is given each folder before that is read. watches is negative once one was left out.
	watch   *os.File
	watches int

	changeTimes bool
	sum         hash.Hash
	record      []byte
}

func (w *walker) fingerprint(tree surveyed) (string, error) {
	w.sum, w.changeTimes = sha256.New(), tree.ChangeTimes
	if err := w.visit(unix.AT_FDCWD, tree.Root, ""); err != nil {
		return "", &os.PathError{Op: "walk", Path: tree.Root, Err: err}
	}
	return hex.EncodeToString(w.sum.Sum(nil)), nil
}

// visit adds what is at a path in the folder dir, under a name.
func (w *walker) visit(dir int, path, name string) error {
	var stat unix.Stat_t
	if err := unix.Fstatat(dir, path, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	isFolder := stat.Mode&unix.S_IFMT == unix.S_IFDIR
	if isFolder {
		stat.Size = 0 // It is the file system's own affair.
	}
	if !w.changeTimes {
		stat.Ctim = unix.Timespec{}
	}
	w.record = append(append(w.record[:0], name...), 0)
	for _, n := range [...]int64{
		int64(stat.Mode), int64(stat.Uid), int64(stat.Gid), stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano(),
	} {
		w.record = binary.AppendVarint(w.record, n)
	}
	if w.sum.Write(w.record); !isFolder {
		return nil
	}
	fd, err := unix.Openat(dir, path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	folder := os.NewFile(uintptr(fd), path)
	defer folder.Close()
	if w.watch != nil {
		if w.watches--; w.watches < 0 || addWatch(w.watch, fd) != nil {
			w.watches = -1
		}
	}
	names, err := folder.Readdirnames(0)
	if err != nil {
		return err
	}
	slices.Sort(names)
	for _, name := range names {
		if err := w.visit(fd, name, name); err != nil {
			return err
		}
	}
	w.sum.Write([]byte("/"))
	return nil
}
