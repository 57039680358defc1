package child

import (
	"os/exec"
	"syscall"
)

// tie puts cmd in a process group of its own, out of reach of the terminal's
// signals, and returns a function that ends the group.
func tie(cmd *exec.Cmd) (end func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return func() { _ = cmd.Cancel() }
}
