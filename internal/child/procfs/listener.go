package procfs

import (
	"bytes"
	"slices"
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
	var sockets []string
	for _, s := range tcpListeners(pids[0]) {
		if int(s.address.Port()) == port {
			sockets = append(sockets, s.file)
		}
	}
	for i := 0; i < len(pids) && len(sockets) > 0; i++ {
		started := Started(pids[i])
		for _, file := range openFiles(pids[i]) {
			if started != "" && slices.Contains(sockets, file) {
				return Listener{pids[i], started, file}
			}
		}
	}
	return Listener{}
}
