package doctor

import "golang.org/x/sys/unix"

// writableRoom returns the bytes that this user may still write in dir.
func writableRoom(dir string) (uint64, error) {
	var disk unix.Statfs_t
	if err := unix.Access(dir, unix.W_OK); err != nil {
		return 0, err
	}
	err := unix.Statfs(dir, &disk)
	if err == nil && disk.Blocks == 0 {
		// Some shared and network file systems keep no count.
		return leastRoom, nil
	}
	return disk.Bavail * uint64(disk.Bsize), err
}
