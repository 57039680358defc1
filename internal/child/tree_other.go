//go:build !linux

package child

import "os/exec"

// Reaper has work only on Linux.
var Reaper = Role{Name: "thesis-reaper", Main: func() {}}

// RunTree is Run, with the exit code. Only on Linux do the command's descendants end with it.
func RunTree(cmd *exec.Cmd) (exitCode int, err error) {
	err = Run(cmd)
	return cmd.ProcessState.ExitCode(), err
}
