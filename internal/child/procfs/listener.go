package procfs

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Listener is a process that holds a listening TCP socket.
type Listener struct {
	Pid     int
	started string
	// Socket tells the socket from a later one on the same port.
	Socket string
}

// Ended reports whether the process has.
func (l Listener) Ended() bool {
	// While another thread replaces the program, the first is dead, and then gives way to that thread.
	for range 3 {
		if started := Started(l.Pid); started != "" {
			return started != l.started
		} else if len(bytes.Trim(ThreadStates(l.Pid), "ZX")) > 0 {
			return false
		}
	}
	return true
}

// FindListener returns the first of pids that listens on a port, or the zero
// Listener. They must share a network namespace.
func FindListener(pids []int, port int) Listener {
	if len(pids) == 0 {
		return Listener{}
	}
	sockets := listening(pids[0], port)
	for i := 0; i < len(pids) && len(sockets) > 0; i++ {
		started := Started(pids[i])
		files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pids[i]))
		for _, file := range files {
			if socket, _ := os.Readlink(file); started != "" && slices.Contains(sockets, socket) {
				return Listener{pids[i], started, socket}
			}
		}
	}
	return Listener{}
}

// listening names the sockets on a port as the links in /proc/PID/fd do.
func listening(pid, port int) (sockets []string) {
	const local, state, inode, listen = 1, 3, 9, "0A"
	for _, table := range []string{"tcp", "tcp6"} {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", pid, table))
		for line := range strings.Lines(string(text)) {
			if f := strings.Fields(line); len(f) > inode && f[state] == listen && strings.HasSuffix(f[local], fmt.Sprintf(":%04X", port)) {
				sockets = append(sockets, "socket:["+f[inode]+"]")
			}
		}
	}
	return sockets
}
