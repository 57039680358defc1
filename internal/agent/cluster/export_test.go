package cluster

import (
	"testing"

	"github.com/thesis/thesis/internal/child/procfs"
)

// ShowProcesses has every service seem to have the processes that seen returns, until the test ends.
func ShowProcesses(t *testing.T, seen func() []procfs.Process) {
	processesOf = func([]int) []procfs.Process { return seen() }
	t.Cleanup(func() { processesOf = procfs.Processes })
}
