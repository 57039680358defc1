package embedded

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/child/procfs"
	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

// awaitSleeps returns the pids of the processes under a command that run sleep, once there are so many.
func awaitSleeps(c *harness.Command, count int) (pids []int) {
	require.Eventually(c.T, func() bool {
		pids, _ = procfs.Tree(c.Process.Pid)
		pids = slices.DeleteFunc(pids, func(pid int) bool {
			name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
			return string(name) != "sleep\n"
		})
		return len(pids) == count
	}, time.Minute, 20*time.Millisecond)
	return pids
}

// stalledRecovery stops a process for longer than the recovery that is promised. Only then may n1 come back.
func stalledRecovery(t *testing.T, choose func(*harness.Command) *os.Process) *harness.Command {
	const promise = 4 * time.Second
	p := harness.WithProfile(t, fmt.Sprintf(`worlds: 1, duration: 400ms, require: {recovery: %s},
    workload: {rate: 300, clients: 6}, faults: ["proc.kill(n1)@100ms..200ms"]`, promise))
	// What it prints is more than a pipe holds.
	p.WithN1Script(`if [ -e /data/started ]; then sleep 60; seq 50000; fi
touch /data/started; exec ./bin/kv "$@"`).Lock()
	c := p.Start("run", "--json")
	c.Await("healed")
	process, sleep := choose(c), awaitSleeps(c, 1)[0]
	require.NoError(t, process.Signal(syscall.SIGSTOP))
	require.NoError(t, syscall.Kill(sleep, syscall.SIGTERM))
	time.Sleep(promise + 500*time.Millisecond)
	require.NoError(t, process.Signal(syscall.SIGCONT))
	return c
}

func TestASuspendedRunnerHoldsNoRecoveryUp(t *testing.T) {
	t.Parallel()
	stalledRecovery(t, func(c *harness.Command) *os.Process { return c.Process }).Exits(0)
}

func TestAStalledAgentLeavesARecoveryUndecided(t *testing.T) {
	t.Parallel()
	c := stalledRecovery(t, func(c *harness.Command) *os.Process { return c.Descendant("thesis-agent") })
	assert.Equal(t, []schema.Code{schema.HostStalled}, harness.Codes(c.Exits(2).Verdict()))
}

func TestAnOraclesChildEndsWithARunnerThatIsKilled(t *testing.T) {
	harness.AsEachUser(t, func(t *testing.T, as func(*harness.Project) *harness.Project) {
		p := harness.NewProject(t)
		p.Write("oracle.sh", "#!/bin/sh\n(setsid sleep 61 &); sleep 60\n")
		p.Write("history.jsonl", `{"process":0,"type":"invoke","f":"write","value":1}
{"process":0,"type":"ok","f":"write","value":1}
`)
		c := as(p.With("THESIS_ORACLE="+p.Path("oracle.sh"))).Start("check", "history.jsonl", "--model", "register")
		pids := awaitSleeps(c, 2)
		require.NoError(t, c.Process.Kill())
		require.Error(t, c.Wait())
		for _, pid := range pids {
			assert.Eventually(t, func() bool { return procfs.Started(pid) == "" }, 30*time.Second, 5*time.Millisecond)
		}
	})
}
