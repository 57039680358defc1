package mcp

import "syscall"

// self is still this program after its file is rebuilt.
func self() (string, error) { return "/proc/self/exe", nil }

// tied has a command interrupted once, and so sealed, however the server ends.
func tied() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}
