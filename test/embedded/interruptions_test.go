package embedded

import (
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
	"github.com/thesis/thesis/test/harness"
)

func TestASignalSealsWhatThereIs(t *testing.T) {
	t.Parallel()
	for _, sig := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		p := harness.WithProfile(t, harness.Endless)
		p.Prefix = []string{"env", "--default-signal=HUP"}
		c := p.Start("run", "--json")
		c.Await("in effect")
		require.NoError(t, c.Process.Signal(sig))
		v := c.Exits(2).Verdict()
		assert.Equal(t, []schema.Code{schema.RunInterrupted, schema.RunInterrupted}, harness.Codes(v))
		assert.Positive(t, p.Result(v.Run, "world-0001").Ops.Total())
	}
}

func TestUnderNohupARunOutlivesItsTerminal(t *testing.T) {
	t.Parallel()
	const unlessItIgnoresHangups = `sh -c 'kill -HUP $$' || exec ./bin/kv "$@"`
	p := harness.WithProfile(t, "worlds: 1, duration: 1s, faults: []").WithN1Script(unlessItIgnoresHangups)
	p.Prefix = []string{"nohup"}
	c := p.Start("run")
	c.Await("booting")
	require.NoError(t, c.Process.Signal(syscall.SIGHUP))
	c.Exits(0)
}

func TestNothingOutlivesAKilledRunner(t *testing.T) {
	harness.AsEachUser(t, func(t *testing.T, as func(*harness.Project) *harness.Project) {
		c := as(harness.WithProfile(t, harness.Endless)).Start("run")
		c.Await("in effect")
		pids, err := procfs.Tree(c.Process.Pid)
		require.NoError(t, err)
		require.Len(t, pids, 5, "the runner, the agent and three nodes")
		require.NoError(t, c.Process.Kill())
		_ = c.Wait()
		assert.Eventually(t, func() bool {
			return !slices.ContainsFunc(pids,
				func(pid int) bool { return strings.Trim(string(procfs.ThreadStates(pid)), "ZX") != "" })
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
			p := harness.WithProfile(t, harness.Endless)
			run := p.Start("run", "--json", "--worlds", "1")
			run.Await("in effect")
			require.NoError(t, run.Descendant(c.victim).Signal(c.signal))
			world := run.Exits(c.exit).Verdict().Worlds[0]
			assert.Equal(t, c.code, world.Reasons[0].Code)
			if c.exit == 1 {
				assert.Equal(t, "no-crash", world.Violations[0].Oracle)
			}
		})
	}
}

func TestAPanicInALogFails(t *testing.T) {
	t.Parallel()
	p := harness.WithProfile(t,
		harness.Quick).WithN1Script(`printf 'panic: \033[2Jboom\n\ngoroutine 1 [running]:\n'; exec ./bin/kv "$@"`)
	out := p.Thesis(1, "run").Out.String()
	assert.Contains(t, out, "no-panic-log")
	assert.Contains(t, out, `n1.log:1 | panic: \x1b[2Jboom`)
	assert.NotContains(t, out, "\x1b")
}

func TestASlowRecoveryFailsOnlyIfPromised(t *testing.T) {
	t.Parallel()
	const neverAgain = `[ -e /data/started ] && exec sleep 600; touch /data/started; exec ./bin/kv "$@"`
	const killed = "worlds: 1, duration: 200ms, faults: [proc.kill(n1)@0s..100ms], "
	v := harness.WithProfile(t, killed+"timeouts: {recover: 1s}").WithN1Script(neverAgain).Run(2)
	assert.Equal(t, []schema.Code{schema.WorldNotRecovered}, harness.Codes(v))
	v = harness.WithProfile(t, killed+"require: {recovery: 1s}").WithN1Script(neverAgain).Run(1)
	assert.Equal(t, "recovers", v.Worlds[0].Violations[0].Oracle)
}

func TestAProgramRebuiltDuringARunCostsThePass(t *testing.T) {
	t.Parallel()
	p := harness.WithProfile(t, "worlds: 1, duration: 2s, faults: []").WithN1Script(`exec ./bin/kv "$@"`)
	c := p.Start("run", "--json")
	c.Await("booting")
	p.Write("n1.sh", p.Read("n1.sh")+"# rebuilt\n")
	assert.Equal(t, []schema.Code{schema.SystemChanged}, harness.Codes(c.Exits(2).Verdict()))
}

// timeout(1) signals its command and then the whole group, and systemd may follow SIGTERM with SIGHUP.
func TestSignalsSentTogetherCountAsOne(t *testing.T) {
	t.Parallel()
	c := harness.WithProfile(t, harness.Endless).Start("run", "--json")
	c.Await("in effect")
	require.NoError(t, c.Process.Signal(syscall.SIGTERM))
	require.NoError(t, c.Process.Signal(syscall.SIGHUP))
	assert.NotEmpty(t, c.Exits(2).Verdict().Run)
}
