//go:build unix

package corpus

import (
	"math"

	"golang.org/x/sys/unix"
)

func freeSpace(dir string) (Size, error) {
	var fs unix.Statfs_t
	err := unix.Statfs(dir, &fs)
	if err == nil && fs.Blocks == 0 {
		// Some shared and network file systems keep no count.
		return math.MaxInt64, nil
	}
	return Size(fs.Bavail) * Size(fs.Bsize), err
}
