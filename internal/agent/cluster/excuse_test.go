package cluster_test

import (
	"errors"
	"fmt"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/testenv/fake"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

var met = cluster.ExitExcuse{Fair: func() bool { return true }}

func history(w *fake.World) []string {
	return w.Timeline(oracle.EventStart, oracle.EventExit, oracle.EventExcuse, oracle.EventExcuseEnd)
}

// fail makes the node exit, and lets a second pass.
func fail(w *fake.World) {
	w.Process("node").End(fake.Failed)
	time.Sleep(time.Second)
}

func TestAServiceThatExitsFairlyStaysDownUntilTheHeal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, node := ready(t, fake.Program{})
		excuse := node.Excuse(met)
		fail(w)
		time.Sleep(59 * time.Second)
		require.NoError(t, excuse.End(t.Context()))
		assert.Empty(t, w.Aborts())
		fail(w)
		assert.Equal(t, []string{
			"0s excuse node", "0s exit node fault", "1m0s excuse-end node", "1m0s start node", "1m0s exit node self",
		}, history(w), "the new process never met the fault")
		assert.EqualValues(t, 1, excuse.Exits())
	})
}

func TestWhatAnExcuseDoesNotCover(t *testing.T) {
	fake.Run(t, "a service that has not met the fault", func(t *testing.T) {
		w, node := ready(t, fake.Program{})
		excuse := node.Excuse(cluster.ExitExcuse{Fair: func() bool { return false }})
		fail(w)
		assert.Equal(t, []string{"0s exit node self"}, history(w))
		assert.Zero(t, excuse.Exits())
	})
	fake.Run(t, "another service", func(t *testing.T) {
		w, _ := ready(t, fake.Program{})
		w.Cluster.Member("other").Excuse(met)
		fail(w)
		assert.Equal(t, []string{"0s exit node self"}, history(w))
	})
	fake.Run(t, "a kill from outside", func(t *testing.T) {
		w, node := ready(t, fake.Program{})
		node.Excuse(met)
		w.Process("node").End(fake.Killed)
		assert.Equal(t, []string{"0s exit node host"}, history(w))
	})
	fake.Run(t, "a process that a kill's heal started after its end", func(t *testing.T) {
		w, node := ready(t, fake.Program{})
		excuse := node.Excuse(met)
		_, err := node.Stop(t.Context(), syscall.SIGKILL)
		require.NoError(t, err)
		require.NoError(t, excuse.End(t.Context()))
		require.NoError(t, node.Start(t.Context()))
		fail(w)
		assert.Equal(t, []string{"0s exit node fault", "0s start node", "0s exit node self"}, history(w))
	})
}

func TestAnExitIsFairUntilThreeSecondsAfterTheHeal(t *testing.T) {
	for name, c := range map[string]struct {
		after, reportTakes time.Duration
		want               []string
	}{
		"just inside":   {2999 * time.Millisecond, 0, []string{"2.999s exit node fault", "2.999s start node"}},
		"just past":     {3001 * time.Millisecond, 0, []string{"3.001s exit node self"}},
		"reported late": {2 * time.Second, 2 * time.Second, []string{"4s exit node fault", "4s start node"}},
	} {
		fake.Run(t, name, func(t *testing.T) {
			w, node := ready(t, fake.Program{ReportTakes: c.reportTakes})
			require.NoError(t, node.Excuse(met).End(t.Context()))
			time.Sleep(c.after)
			fail(w)
			time.Sleep(time.Minute)
			assert.Equal(t, c.want, startsAndExits(w))
		})
	}
}

func TestAnExcuseCoversTheLogFromWhenTheFaultIsMet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, node := ready(t, fake.Program{})
		var fair atomic.Bool
		excuse := node.Excuse(cluster.ExitExcuse{Fair: fair.Load})
		log := w.Process("node").Log
		fmt.Fprint(log, "before ")
		fair.Store(true)
		fmt.Fprint(log, "during ")
		require.NoError(t, excuse.End(t.Context()))
		time.Sleep(2 * time.Second)
		fmt.Fprint(log, "soon after ")
		time.Sleep(2 * time.Second)
		fmt.Fprint(log, "later")
		require.Equal(t, []string{"0s excuse node", "3s excuse-end node"}, history(w))
		events := w.Events(oracle.EventExcuse, oracle.EventExcuseEnd)
		assert.Equal(t, "during soon after ", "before during soon after later"[events[0].LogOffset:events[1].LogOffset])
	})
}

func TestAnExcuseThatEndedUnusedNeverBegins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, node := ready(t, fake.Program{})
		require.NoError(t, node.Excuse(met).End(t.Context()))
		time.Sleep(time.Minute)
		fmt.Fprint(w.Process("node").Log, "panic: oops")
		assert.Empty(t, history(w))
	})
}

func TestAServiceUnderTwoExcusesWaitsForBoth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, node := ready(t, fake.Program{})
		first, second := node.Excuse(met), node.Excuse(met)
		fail(w)
		require.NoError(t, first.End(t.Context()))
		time.Sleep(time.Second)
		require.NoError(t, second.End(t.Context()))
		assert.Equal(t, []string{"0s exit node fault", "2s start node"}, startsAndExits(w))
	})
}

func TestAKillKeepsDownAServiceThatExitedFairly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, node := ready(t, fake.Program{})
		excuse := node.Excuse(met)
		fail(w)
		exit, err := node.Stop(t.Context(), syscall.SIGKILL)
		require.NoError(t, err)
		assert.Equal(t, oracle.CauseFault, exit.Cause)
		require.NoError(t, excuse.End(t.Context()))
		time.Sleep(time.Second)
		require.NoError(t, node.Start(t.Context()))
		assert.Equal(t, []string{
			"0s excuse node", "0s exit node fault", "2s excuse-end node", "2s start node",
		}, history(w))
	})
}

func TestAFairCrashWhileStoppingLeavesTheStartToTheRestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, node := ready(t, fake.Program{StopTakes: time.Hour, RunsFor: time.Second, Exit: segfault})
		excuse := node.Excuse(met)
		exit, err := node.Shutdown(t.Context(), "proc.restart", syscall.SIGTERM, time.Minute)
		require.NoError(t, err)
		assert.Equal(t, oracle.Exit{Signal: "SIGSEGV", Cause: oracle.CauseFault, Excused: true}, exit)
		require.NoError(t, excuse.End(t.Context()))
		assert.Empty(t, w.Timeline(oracle.EventStart))
	})
}

func TestLastingDamageExcusesAnExitUntilItIsRepaired(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, node := ready(t, fake.Program{})
		var repairs atomic.Int64
		damage := met
		damage.Lasting, damage.Repair = true, func() error { repairs.Add(1); time.Sleep(time.Millisecond); return nil }
		require.NoError(t, node.Excuse(damage).End(t.Context()))
		time.Sleep(time.Minute)
		_, err := node.Stop(t.Context(), syscall.SIGKILL)
		require.NoError(t, err)
		require.NoError(t, node.Start(t.Context()))
		assert.Zero(t, repairs.Load(), "a service that runs on keeps the damage, also across a kill")
		fail(w)
		fail(w)
		assert.EqualValues(t, 1, repairs.Load())
		assert.Equal(t, []string{
			"1m0s exit node fault", "1m0s start node",
			"1m0s excuse node", "1m0s exit node fault", "1m0.001s excuse-end node", "1m0.001s start node",
			"1m1s exit node self",
		}, history(w))
	})
}

func TestAServiceThatCannotBeBroughtBack(t *testing.T) {
	fake.Run(t, "at the heal", func(t *testing.T) {
		w, node := ready(t, fake.Program{})
		damage := met
		damage.Repair = func() error { return errors.New("the file is gone") }
		excuse := node.Excuse(damage)
		fail(w)
		require.EqualError(t, excuse.End(t.Context()), "the file is gone")
		assert.Nil(t, node.Process())
	})
	fake.Run(t, "after the heal", func(t *testing.T) {
		w, node := ready(t, fake.Program{})
		require.NoError(t, node.Excuse(met).End(t.Context()))
		w.Set("node", fake.Program{StartError: errors.New("no such program")})
		fail(w)
		assertAborted(t, w, schema.FaultNotHealed, "node", "starting node: no such program")
	})
}
