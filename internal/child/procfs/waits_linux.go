package procfs

import (
	"fmt"
	"math"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

func waits(pid int) bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/syscall", pid))
	for _, thread := range threads {
		text, _ := os.ReadFile(thread)
		var call int
		var args [4]uint64
		if _, err := fmt.Sscan(string(text), &call, &args[0], &args[1], &args[2], &args[3]); err != nil {
			continue
		}
		switch call {
		case unix.SYS_WAIT4, unix.SYS_WAITID, unix.SYS_RT_SIGSUSPEND, unix.SYS_RT_SIGTIMEDWAIT:
			return true
		case unix.SYS_EPOLL_PWAIT:
			// An event loop with no timer set. Only the first thread's counts, since runtimes keep others idle.
			if uint32(args[3]) == math.MaxUint32 && thread == fmt.Sprintf("/proc/%d/task/%[1]d/syscall", pid) {
				return true
			}
		}
	}
	return false
}
