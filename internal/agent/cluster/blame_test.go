package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/testenv/fake"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

var segfault, terminated = backend.Exit{Signal: syscall.SIGSEGV}, backend.Exit{Signal: syscall.SIGTERM}

// ready returns a world whose load has just begun, and its node. It also has a service "other", which is no node.
func ready(t *testing.T, node fake.Program) (*fake.World, *cluster.Member) {
	w := fake.NewWorld(t)
	w.Set("node", node)
	w.Boot(nodes, system.Service{Name: "other"})
	return w, w.Cluster.Member("node")
}

func hintsAtJob(why schema.Reason) bool { return strings.Contains(why.Hint, "job: true") }

func TestWhoIsBlamedForAnExitThatNoFaultPlanned(t *testing.T) {
	for message, c := range map[string]struct {
		exit  backend.Exit
		full  bool
		cause oracle.ExitCause
		code  schema.Code
	}{
		"node exited with status 1":   {fake.Failed, false, oracle.CauseSelf, schema.NodeExited},
		"node exited with status 0":   {fake.Finished, false, oracle.CauseSelf, schema.NodeExited},
		"node exited with status 137": {backend.Exit{Status: 137}, false, oracle.CauseSelf, schema.NodeExited},
		"node was ended by SIGSEGV":   {segfault, false, oracle.CauseSelf, schema.NodeExited},
		"node was ended by SIGTERM":   {terminated, false, oracle.CauseSelf, schema.NodeExited},
		"node was ended by signal 40": {backend.Exit{Signal: 40}, false, oracle.CauseSelf, schema.NodeExited},
		"other exited with status 1":  {fake.Failed, false, oracle.CauseSelf, schema.NodeExited},

		"other exited with status 0, as a job would":     {fake.Finished, false, oracle.CauseJob, schema.NodeExited},
		"node was ended by SIGKILL, which no fault sent": {fake.Killed, false, oracle.CauseHost, schema.NodeKilled},
		"node exited with status 1 while the world's storage was full": {
			fake.Failed, true, oracle.CauseHost, schema.HostDiskFull,
		},
	} {
		fake.Run(t, message, func(t *testing.T) {
			w, _ := ready(t, fake.Program{})
			service := strings.Fields(message)[0]
			w.Filled.Store(c.full)
			time.Sleep(time.Minute)
			require.Empty(t, w.Aborts())
			w.Process(service).End(c.exit)
			time.Sleep(time.Minute)
			assert.Equal(t, []string{fmt.Sprint("1m0s exit ", service, " ", c.cause)}, startsAndExits(w))
			assertAborted(t, w, c.code, service, message)
			assert.Equal(t, c.cause == oracle.CauseJob, hintsAtJob(w.Aborts()[0]))
		})
	}
}

func TestTheHostIsBlamedDuringBootToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := fake.NewWorld(t)
		_, err := boot(t, w, system.Service{Name: "node", Restart: true})
		require.NoError(t, err)
		w.Process("node").End(fake.Killed)
		assertAborted(t, w, schema.NodeKilled, "node", "node was ended by SIGKILL, which no fault sent")
	})
}

func TestAProcessThatTheBackendLostIsNotSaidToHaveExited(t *testing.T) {
	for code, lost := range map[schema.Code]error{
		schema.HostError: errors.New("no answer"), schema.EngineLost: schema.EngineLost.Reason("no answer"),
	} {
		fake.Run(t, string(code), func(t *testing.T) {
			w, _ := ready(t, fake.Program{})
			w.Process("node").Lose(lost)
			assertAborted(t, w, code, "node", "watching node: no answer")
			assert.Empty(t, w.Timeline(oracle.EventExit))
		})
	}
}

func TestAKillExplainsOnlyItsOwnExit(t *testing.T) {
	fake.Run(t, "the kill", func(t *testing.T) {
		w, node := ready(t, fake.Program{ReportTakes: time.Second})
		exit, err := node.Stop(t.Context(), syscall.SIGKILL)
		require.NoError(t, err)
		assert.Equal(t, oracle.Exit{Signal: "SIGKILL", Cause: oracle.CauseFault}, exit)
		assert.Nil(t, node.Process(), "Stop returns once the exit is reaped")
		assert.Equal(t, []string{"1s exit node fault"}, w.Timeline(oracle.EventExit))
		assert.Empty(t, w.Aborts())
	})
	fake.Run(t, "an exit just before it", func(t *testing.T) {
		w, node := ready(t, fake.Program{ReportTakes: time.Second})
		w.Process("node").End(fake.Failed)
		exit, err := node.Stop(t.Context(), syscall.SIGKILL)
		require.NoError(t, err)
		assert.Equal(t, oracle.Exit{Status: 1, Cause: oracle.CauseSelf}, exit)
		assertAborted(t, w, schema.NodeExited, "node", "node exited with status 1")
	})
	fake.Run(t, "a kill of the next process", func(t *testing.T) {
		w, node := ready(t, fake.Program{})
		_, err := node.Stop(t.Context(), syscall.SIGKILL)
		require.NoError(t, err)
		require.NoError(t, node.Start(t.Context()))
		w.Process("node").End(fake.Killed)
		assert.Equal(t, []string{"0s exit node fault", "0s exit node host"}, w.Timeline(oracle.EventExit))
	})
}

func TestARequestToStopExplainsAnyExitButACrash(t *testing.T) {
	causes := map[backend.Exit]oracle.ExitCause{
		terminated: oracle.CauseFault, {Signal: syscall.SIGINT}: oracle.CauseSelf,
		segfault: oracle.CauseSelf, fake.Killed: oracle.CauseHost,
	}
	for _, clean := range []int{0, 1, 131, 137, 143} {
		causes[backend.Exit{Status: clean}] = oracle.CauseFault
	}
	// A shell passes on SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE and SIGSEGV so.
	for _, crash := range []int{132, 133, 134, 128 + int(syscall.SIGBUS), 136, 139} {
		causes[backend.Exit{Status: crash}] = oracle.CauseSelf
	}
	for ending, cause := range causes {
		fake.Run(t, fmt.Sprint(ending), func(t *testing.T) {
			w, node := ready(t, fake.Program{StopTakes: time.Hour, RunsFor: time.Second, Exit: ending})
			exit, err := node.Shutdown(t.Context(), "proc.restart", syscall.SIGTERM, time.Minute)
			require.NoError(t, err)
			assert.Equal(t, cause, exit.Cause)
			assert.Equal(t, cause == oracle.CauseFault, len(w.Aborts()) == 0)
		})
	}
}

func TestAServiceIsKilledOnlyIfItOutlastsItsGrace(t *testing.T) {
	for signal, c := range map[string]struct{ needs, gets time.Duration }{
		"SIGTERM": {9 * time.Second, 9 * time.Second}, "SIGKILL": {11 * time.Second, 10 * time.Second},
	} {
		fake.Run(t, signal, func(t *testing.T) {
			w, node := ready(t, fake.Program{StopTakes: c.needs})
			exit, err := node.Shutdown(t.Context(), "proc.restart", syscall.SIGTERM, 10*time.Second)
			require.NoError(t, err)
			assert.Equal(t, oracle.Exit{Signal: signal, Cause: oracle.CauseFault}, exit)
			assert.Equal(t, []string{c.gets.String() + " exit node fault"}, w.Timeline(oracle.EventExit))
			assert.Empty(t, w.Aborts())
		})
	}
	fake.Run(t, "the caller gives up first", func(t *testing.T) {
		w, node := ready(t, fake.Program{StopTakes: time.Hour})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := node.Shutdown(ctx, "proc.restart", syscall.SIGTERM, 10*time.Second)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Empty(t, w.Timeline(oracle.EventExit))
	})
}

func TestAServiceIsNeitherStartedNorStoppedTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, node := ready(t, fake.Program{})
		require.EqualError(t, node.Start(t.Context()), "node cannot be started now")
		_, err := node.Stop(t.Context(), syscall.SIGKILL)
		require.NoError(t, err)
		_, err = node.Stop(t.Context(), syscall.SIGKILL)
		require.EqualError(t, err, "node is not running")
	})
}

func TestTheTeardownsOwnKillsAreNotRecorded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, node := ready(t, fake.Program{})
		require.NoError(t, w.Cluster.Close())
		assert.Empty(t, w.Timeline(oracle.EventExit))
		assert.Empty(t, w.Aborts())
		assert.True(t, w.Process("node").Paused() && w.Process("other").Paused(), "none may see another die")
		assert.EqualError(t, node.Start(t.Context()), "node cannot be started now")
	})
}

func TestACrashJustBeforeTheTeardownIsStillACrash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, _ := ready(t, fake.Program{ReportTakes: time.Second})
		w.Process("node").End(segfault)
		require.NoError(t, w.Cluster.Close())
		assert.Equal(t, []string{"1s exit node self"}, w.Timeline(oracle.EventExit))
		assertAborted(t, w, schema.NodeExited, "node", "node was ended by SIGSEGV")
	})
}

func TestALogThatNeverAppearedCountsOnlyInAWorldThatWasReady(t *testing.T) {
	fake.Run(t, "ready", func(t *testing.T) {
		w, _ := ready(t, fake.Program{LogsMissing: true})
		require.NoError(t, w.Cluster.Close())
		assertAborted(t, w, schema.LogMissing, "node", "node wrote no file that matches x-thesis.logs")
	})
	fake.Run(t, "not ready", func(t *testing.T) {
		w := fake.NewWorld(t)
		w.Set("node", fake.Program{LogsMissing: true})
		require.NoError(t, w.Build(nodes, system.Service{Name: "node"}))
		require.NoError(t, w.Cluster.Close())
		assert.Empty(t, w.Aborts())
	})
}

func TestAServiceThatFoundNoRoomIsNotBlamedUnlessAFaultMayBeWhy(t *testing.T) {
	complain := func(w *fake.World) {
		fmt.Fprint(w.Process("node").Log, "write /data/log: no space le")
		fmt.Fprint(w.Process("node").Log, "ft on device\n")
		fail(w)
	}
	fake.Run(t, "no fault", func(t *testing.T) {
		w, _ := ready(t, fake.Program{})
		complain(w)
		assertAborted(t, w, schema.HostDiskFull, "node",
			"node exited with status 1, and node reported that there was no space left on its device")
	})
	fake.Run(t, "another service's fault", func(t *testing.T) {
		w, _ := ready(t, fake.Program{})
		w.Cluster.Member("other").Excuse(met)
		complain(w)
		assertAborted(t, w, schema.NodeExited, "node", "node exited with status 1")
	})
}

func TestAVersionThatEndsAtOnceIsNotTakenForAJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, svc := fake.NewWorld(t), system.Service{Name: "other"}
		svc.Versions = []system.Service{svc.NewVersion("next")}
		w.Boot(nodes, svc)
		m := w.Cluster.Member("other")
		_, err := m.Stop(t.Context(), syscall.SIGKILL)
		require.NoError(t, err)
		require.NoError(t, m.Upgrade(t.Context(), "next"))
		require.NoError(t, m.Start(t.Context()))
		w.Process("other").End(fake.Finished)
		time.Sleep(time.Minute)
		assertAborted(t, w, schema.NodeExited, "other", "other exited with status 0, as the version next")
		assert.False(t, hintsAtJob(w.Aborts()[0]))
	})
}
