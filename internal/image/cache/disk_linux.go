package cache

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// makePrivate makes a folder that no other user can enter, since images hold setuid programs.
func makePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	var stat unix.Stat_t
	if err := unix.Stat(dir, &stat); err != nil {
		return err
	}
	if int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("it belongs to another user, with uid %d", stat.Uid)
	}
	// An image's files would inherit it. Mostly there is none to remove.
	_ = unix.Removexattr(dir, "system.posix_acl_default")
	if stat.Mode&0o7777 == 0o700 {
		return nil
	}
	return os.Chmod(dir, 0o700)
}

// canWhiteOut reports whether a folder can hold an overlay's mark of a deleted file. One on an overlay cannot.
func canWhiteOut(dir string) bool {
	return unix.Mknod(filepath.Join(dir, "whiteout"), unix.S_IFCHR, 0) == nil
}

// syncDisk returns when all that was written to a folder's file system would survive a power cut.
func syncDisk(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer file.Close()
	return os.NewSyscallError("syncfs", unix.Syncfs(int(file.Fd())))
}

// inodeOf returns 0 for a file that is not there.
func inodeOf(path string) uint64 {
	var stat unix.Stat_t
	_ = unix.Lstat(path, &stat)
	return stat.Ino
}

// diskUse returns the bytes of disk that a tree takes, as far as it can be read.
func diskUse(tree string) (bytes int64) {
	counted := map[uint64]bool{}
	_ = filepath.WalkDir(tree, func(path string, _ fs.DirEntry, err error) error {
		var stat unix.Stat_t
		if err == nil && unix.Lstat(path, &stat) == nil && !counted[stat.Ino] {
			bytes, counted[stat.Ino] = bytes+stat.Blocks*512, true
		}
		return nil
	})
	return bytes
}

// startWriting sends a file on its way to the disk, so that syncDisk has less to wait for.
func startWriting(file *os.File) {
	_ = unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
}
