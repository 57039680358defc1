package cache

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// localFileSystems are those that only this kernel can change, so that it can tell of every change.
var localFileSystems = []uint32{
	unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC,
	unix.OVERLAYFS_SUPER_MAGIC,
	0x2fc12fc1, // ZFS
}

// watch is an inotify instance that spares walks: while it is quiet, nothing in its folders has changed.
type watch struct {
	// file is nil unless it is under way.
	file *os.File
	// left is how many more folders it may have.
	left  int
	begun bool
}

// start reports whether it is under way. Only the first call can begin it, and none after stop.
func (w *watch) start(dir string) bool {
	var disk unix.Statfs_t
	if !w.begun && unix.Statfs(dir, &disk) == nil && slices.Contains(localFileSystems, uint32(disk.Type)) {
		if fd, err := unix.InotifyInit1(unix.IN_CLOEXEC); err == nil {
			// The user's other programs, and the services, draw on the same allowance.
			text, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
			allowed, _ := strconv.Atoi(strings.TrimSpace(string(text)))
			w.file, w.left = os.NewFile(uintptr(fd), "inotify"), allowed/8
		}
	}
	w.begun = true
	return w.file != nil
}

func (w *watch) stop() {
	if w.file != nil {
		_ = w.file.Close()
	}
	*w = watch{begun: true}
}

func (w *watch) isQuiet() bool {
	if w.file == nil {
		return false
	}
	queued, err := unix.IoctlGetInt(int(w.file.Fd()), unix.TIOCINQ)
	return err == nil && queued == 0
}

func addWatch(watch *os.File, folder int) error {
	const changes = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE
	_, err := unix.InotifyAddWatch(int(watch.Fd()), "/proc/self/fd/"+strconv.Itoa(folder), changes)
	return err
}
