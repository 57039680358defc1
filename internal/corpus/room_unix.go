//go:build unix

package corpus

import "golang.org/x/sys/unix"

func freeSpace(dir string) (Size, error) {
	var fs unix.Statfs_t
	err := unix.Statfs(dir, &fs)
	return Size(fs.Bavail) * Size(fs.Bsize), err
}
