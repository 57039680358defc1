package test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/child/procfs"
)

// underEveryFault starts a run, and returns when every net and proc kind is in effect.
func underEveryFault(p *project, backend string) *command {
	p.edit("compose.yaml", "services:\n", "services:\n  spare: {build: ., x-thesis: {program: ./bin/kv}, entrypoint: [/kv], command: ['-self=spare:8080', '-peers=spare:8080', -data=/data], volumes: [/data]}\n")
	faults := []string{
		"net.partition(n1)", "net.latency(all, delay=5s)", "net.loss(all)", "net.reorder(all)", "net.duplicate(all)", "net.bandwidth(all)", "net.reset(all)",
		"proc.kill(n1)", "proc.pause(n2)", "proc.slow(n3, speed=1%, period=10s)", "proc.restart(spare)",
	}
	args := []string{"run", "--backend", backend}
	for _, f := range faults {
		args = append(args, "--fault", f+"@100ms..5m")
	}
	c := p.start(args...)
	require.Eventually(p.t, func() bool { return strings.Count(c.stderr.String(), "in effect") == len(faults) }, 3*time.Minute, 5*time.Millisecond, &c.stderr)
	return c
}

// outlives kills the runner, and waits for the processes that root has started to end.
func outlives(c *command, root int, except []int) {
	pids, err := procfs.Tree(root)
	require.NoError(c.t, err)
	pids = slices.DeleteFunc(pids, func(pid int) bool { return slices.Contains(except, pid) })
	require.GreaterOrEqual(c.t, len(pids), 3, "the agent and the two stopped nodes")
	require.NoError(c.t, c.Process.Kill())
	_ = c.Wait()
	assert.Eventually(c.t, func() bool {
		return !slices.ContainsFunc(pids, func(pid int) bool { return strings.Trim(string(procfs.ThreadStates(pid)), "ZX") != "" })
	}, time.Minute, 10*time.Millisecond)
}

func TestNoNetOrProcFaultOutlivesAKilledRunner(t *testing.T) {
	t.Parallel()
	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		p := fixture(t)
		c := underEveryFault(p, "embedded")
		outlives(c, c.Process.Pid, nil)
		mounts, err := os.ReadFile("/proc/self/mountinfo")
		require.NoError(t, err)
		assert.NotContains(t, string(mounts), p.dir)
	})
	t.Run("docker", func(t *testing.T) {
		t.Parallel()
		d := newDockyard(t)
		before, err := procfs.Tree(d.own.Init)
		require.NoError(t, err)
		outlives(underEveryFault(d.project, "docker"), d.own.Init, before)
		d.becomesEmpty("the runner")
	})
}
