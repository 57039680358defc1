package test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/child/procfs"
	"github.com/thesis/thesis/pkg/schema"
)

// endless is a profile that is still in its window when the test acts.
const endless = "worlds: 2, faults: [proc.pause(n3)@300ms..5m]"

// await returns once the command has told of something.
func (c *command) await(text string) {
	c.t.Helper()
	require.Eventually(c.t, func() bool { return strings.Contains(c.stderr.String(), text) }, time.Minute, 5*time.Millisecond, "no %q", text)
}

// descendant finds the one process under the command whose command line has a text.
func (c *command) descendant(text string) *os.Process {
	c.t.Helper()
	pids, err := procfs.Tree(c.Process.Pid)
	require.NoError(c.t, err)
	pids = slices.DeleteFunc(pids, func(pid int) bool {
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		return !strings.Contains(string(line), text)
	})
	require.Len(c.t, pids, 1)
	process, err := os.FindProcess(pids[0])
	require.NoError(c.t, err)
	return process
}

func TestASignalSealsWhatThereIs(t *testing.T) {
	t.Parallel()
	for _, sig := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		p := withProfile(t, endless)
		c := p.start("run", "--json")
		c.await("in effect")
		require.NoError(t, c.Process.Signal(sig))
		v := c.exits(2).verdict()
		assert.Equal(t, []schema.Code{schema.RunInterrupted, schema.RunInterrupted}, codes(v))
		assert.Positive(t, p.result(v.Run, "world-0001").Ops.Total())
	}
}

func TestNothingOutlivesAKilledRunner(t *testing.T) {
	asEachUser(t, func(t *testing.T, as func(*project) *project) {
		c := as(withProfile(t, endless)).start("run")
		c.await("in effect")
		pids, err := procfs.Tree(c.Process.Pid)
		require.NoError(t, err)
		require.Len(t, pids, 5, "the runner, the agent and three nodes")
		require.NoError(t, c.Process.Kill())
		_ = c.Wait()
		assert.Eventually(t, func() bool {
			return !slices.ContainsFunc(pids, func(pid int) bool { return strings.Trim(string(procfs.ThreadStates(pid)), "ZX") != "" })
		}, 30*time.Second, 10*time.Millisecond)
	})
}

func TestWhoIsBlamedForAnEnd(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		victim string
		signal os.Signal
		exit   int
		code   schema.Code
	}{
		"the host kills the agent": {"thesis-agent", os.Kill, 2, schema.StreamBroken},
		"the host kills a node":    {"-self=n1", os.Kill, 2, schema.NodeKilled},
		"a node crashes":           {"-self=n1", syscall.SIGQUIT, 1, schema.NodeExited},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := withProfile(t, endless)
			run := p.start("run", "--json", "--worlds", "1")
			run.await("in effect")
			require.NoError(t, run.descendant(c.victim).Signal(c.signal))
			world := run.exits(c.exit).verdict().Worlds[0]
			assert.Equal(t, c.code, world.Reasons[0].Code)
			if c.exit == 1 {
				assert.Equal(t, "no-crash", world.Violations[0].Oracle)
			}
		})
	}
}

// wrapped makes n1 a shell script, which is given kv's arguments.
func (p *project) wrapped(script string) *project {
	p.write("n1.sh", "#!/bin/sh\n"+script+"\n")
	p.edit("compose.yaml", "./bin/kv", "./n1.sh")
	return p
}

func TestAPanicInALogFails(t *testing.T) {
	t.Parallel()
	p := withProfile(t, quick).wrapped(`printf 'panic: \033[2Jboom\n\ngoroutine 1 [running]:\n'; exec ./bin/kv "$@"`)
	out := p.thesis(1, "run").stdout.String()
	assert.Contains(t, out, "no-panic-log")
	assert.Contains(t, out, `n1.log:1 | panic: \x1b[2Jboom`)
	assert.NotContains(t, out, "\x1b")
}

func TestASlowRecoveryFailsOnlyIfPromised(t *testing.T) {
	t.Parallel()
	const neverAgain = `[ -e /data/started ] && exec sleep 600; touch /data/started; exec ./bin/kv "$@"`
	const killed = "worlds: 1, duration: 200ms, faults: [proc.kill(n1)@0s..100ms], "
	v := withProfile(t, killed+"timeouts: {recover: 1s}").wrapped(neverAgain).run(2)
	assert.Equal(t, []schema.Code{schema.WorldNotRecovered}, codes(v))
	v = withProfile(t, killed+"require: {recovery: 1s}").wrapped(neverAgain).run(1)
	assert.Equal(t, "recovers", v.Worlds[0].Violations[0].Oracle)
}

func TestAProgramRebuiltDuringARunCostsThePass(t *testing.T) {
	t.Parallel()
	p := withProfile(t, "worlds: 1, duration: 2s, faults: []").wrapped(`exec ./bin/kv "$@"`)
	c := p.start("run", "--json")
	c.await("booting")
	p.write("n1.sh", p.read("n1.sh")+"# rebuilt\n")
	assert.Equal(t, []schema.Code{schema.SystemChanged}, codes(c.exits(2).verdict()))
}
