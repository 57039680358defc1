package cluster_test

import (
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/backend"
	logs "github.com/thesis/thesis/internal/oracle/health"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/testenv/fake"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

var (
	noOptions logs.PanicOptions
	always    = system.Service{Name: "worker", Restart: true}
	onFailure = func(attempts int) system.Service {
		return system.Service{Name: "worker", Restart: true, Lifecycle: system.Lifecycle{OnFailure: true, Attempts: attempts}}
	}
)

// calm returns a world of one service whose load has begun. It is a node if it is called that.
func calm(t *testing.T, svc system.Service, panics logs.PanicOptions) (*fake.World, *cluster.Member) {
	w := fake.NewWorld(t)
	require.NoError(t, w.Build(nodes, svc))
	w.Cluster.HonourRestarts([]string{"node"}, panics)
	require.NoError(t, w.Cluster.Boot(t.Context()))
	require.NoError(t, w.Cluster.Ready())
	w.Rec.Phase(oracle.PhaseLoad)
	return w, w.Cluster.Member(svc.Name)
}

// faulted is calm, once a fault has begun.
func faulted(t *testing.T, svc system.Service) (*fake.World, *cluster.Member) {
	w, m := calm(t, svc, noOptions)
	w.Rec.Event(oracle.Event{Type: oracle.EventCalmEnd, Service: svc.Name})
	return w, m
}

func assertCrash(t *testing.T, w *fake.World, hint string) {
	t.Helper()
	time.Sleep(time.Minute)
	events := w.Events(oracle.EventStart, oracle.EventExit)
	last := events[len(events)-1]
	require.NotNil(t, last.Exit, "it was started again")
	assert.Equal(t, oracle.CauseSelf, last.Exit.Cause)
	require.Len(t, w.Aborts(), 1)
	assert.Equal(t, schema.NodeExited, w.Aborts()[0].Code)
	assert.Contains(t, w.Aborts()[0].Hint, hint)
}

func assertRestarted(t *testing.T, w *fake.World, name string) {
	t.Helper()
	time.Sleep(time.Minute)
	assert.Equal(t, []string{"0s exit " + name + " restart", "100ms start " + name}, startsAndExits(w))
	assert.Empty(t, w.Aborts())
}

func TestWhichExitsUnderAFaultARestartPolicyAnswersFor(t *testing.T) {
	mayExit := system.Lifecycle{MayExit: true}
	for name, c := range map[string]struct {
		svc  system.Service
		exit backend.Exit
		// hint is empty unless it is a crash.
		hint string
	}{
		"always":                   {always, fake.Failed, ""},
		"always, with 0":           {always, fake.Finished, ""},
		"always, with 255":         {always, backend.Exit{Status: 255}, ""},
		"on-failure":               {onFailure(1), fake.Failed, ""},
		"a node that may exit":     {system.Service{Name: "node", Restart: true, Lifecycle: mayExit}, fake.Failed, ""},
		"a node":                   {system.Service{Name: "node", Restart: true}, fake.Failed, "`x-thesis: {may_exit: true}`"},
		"a node with no policy":    {system.Service{Name: "node", Lifecycle: mayExit}, fake.Failed, "a restart policy and"},
		"no policy":                {system.Service{Name: "worker"}, fake.Failed, "restart: on-failure"},
		"a signal":                 {always, segfault, "signal"},
		"a signal through a shell": {always, backend.Exit{Status: 143}, "signal"},
		"a kill through a shell":   {always, backend.Exit{Status: 137}, "signal"},
	} {
		fake.Run(t, name, func(t *testing.T) {
			w, _ := faulted(t, c.svc)
			if w.Process(c.svc.Name).End(c.exit); c.hint == "" {
				assertRestarted(t, w, c.svc.Name)
			} else {
				assertCrash(t, w, c.hint)
			}
		})
	}
	fake.Run(t, "on-failure, with 0", func(t *testing.T) {
		w, _ := faulted(t, onFailure(0))
		w.Process("worker").End(fake.Finished)
		assertAborted(t, w, schema.NodeExited, "worker", "worker exited with status 0 during a fault")
		assert.Contains(t, w.Aborts()[0].Hint, "does not start it again after status 0")
		assert.False(t, hintsAtJob(w.Aborts()[0]))
	})
}

func TestAnExitBeforeTheFirstFaultOrAfterRecoveryIsACrash(t *testing.T) {
	for _, exit := range []backend.Exit{fake.Failed, fake.Finished} {
		fake.Run(t, "before", func(t *testing.T) {
			w, _ := calm(t, always, noOptions)
			w.Process("worker").End(exit)
			assertCrash(t, w, "no fault had begun")
		})
		fake.Run(t, "after", func(t *testing.T) {
			w, _ := faulted(t, always)
			w.Rec.Event(oracle.Event{Type: oracle.EventHeal})
			require.Nil(t, w.Cluster.Recovered(w.Cluster.Lives()))
			time.Sleep(900 * time.Millisecond)
			w.Process("worker").End(exit)
			assertCrash(t, w, "900ms after the last heal, when the system had recovered")
			assert.Contains(t, w.Aborts()[0].Hint, "a longer fault")
		})
	}
}

func TestAnExitThatIsReportedLateKeepsTheSystemFromRecovering(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, m := faulted(t, always)
		w.Set("worker", fake.Program{ReportTakes: time.Second})
		w.Process("worker").End(fake.Failed)
		time.Sleep(time.Second)
		lives := w.Cluster.Lives()
		w.Process("worker").End(fake.Failed)
		assert.Equal(t, m, w.Cluster.Recovered(lives))
		assert.Empty(t, w.Events(oracle.EventRecovered))
	})
}

func delays(w *fake.World) (all []string) {
	for _, e := range w.Events(schema.EventRestartDue) {
		all = append(all, time.Duration(e.Figures["delay"]).String())
	}
	return all
}

func TestTheDelayDoublesUntilAStartHasLastedTenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, m := faulted(t, always)
		exitAfter := func(d time.Duration) {
			time.Sleep(d)
			w.Process("worker").End(fake.Failed)
			synctest.Wait()
			require.NoError(t, m.AwaitRunning(t.Context()))
		}
		for range 12 {
			exitAfter(9 * time.Second)
		}
		exitAfter(10 * time.Second)
		assert.Equal(t, strings.Fields("100ms 200ms 400ms 800ms 1.6s 3.2s 6.4s 12.8s 25.6s 51.2s 1m0s 1m0s 100ms"), delays(w))
	})
}

func TestAttemptsRunOutUnlessThesisStartsTheServiceAnew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, m := faulted(t, onFailure(2))
		w.Process("worker").End(fake.Failed)
		time.Sleep(time.Second)
		_, err := m.Stop(t.Context(), syscall.SIGKILL)
		require.NoError(t, err)
		w.Set("worker", fake.Program{RunsFor: time.Second, Exit: fake.Failed})
		require.NoError(t, m.Start(t.Context()))
		assertCrash(t, w, "used up its 2 attempts")
		assert.Equal(t, []string{"100ms", "100ms", "200ms"}, delays(w))
	})
}

func TestThePolicyNeverUndoesAFault(t *testing.T) {
	for name, before := range map[string]func(*fake.World){
		"a kill": func(*fake.World) {},
		"a kill during the delay": func(w *fake.World) {
			w.Process("worker").End(fake.Failed)
			synctest.Wait()
		},
		"a kill just after an exit": func(w *fake.World) {
			w.Set("worker", fake.Program{ReportTakes: time.Second})
			w.Process("worker").End(fake.Failed)
			time.Sleep(time.Second)
			w.Process("worker").End(fake.Failed)
		},
	} {
		fake.Run(t, name, func(t *testing.T) {
			w, m := faulted(t, always)
			before(w)
			exit, err := m.Stop(t.Context(), syscall.SIGKILL)
			require.NoError(t, err)
			assert.Equal(t, oracle.CauseFault, exit.Cause)
			time.Sleep(time.Minute)
			require.Nil(t, m.Process())
			require.NoError(t, m.Start(t.Context()))
			assert.Empty(t, w.Aborts())
		})
	}
}

func TestAnExitWithAPanicIsACrash(t *testing.T) {
	python := func(last string) string {
		return "Traceback (most recent call last):\n  File \"/w.py\", line 1, in <module>\n    f()\n" + last + "\n"
	}
	node := func(first string) string { return first + "\n    at f (/w.js:1:1)\n\nNode.js v20.1.0\n" }
	const gopanic = "panic: no database\n\ngoroutine 1 [running]:\n"
	for name, c := range map[string]struct {
		log   string
		opts  logs.PanicOptions
		crash string
	}{
		"Go":                          {log: gopanic + strings.Repeat("main.f()\n", 5000), crash: "panic: no database"},
		"a last line with no end":     {log: "fatal error: concurrent map writes", crash: "fatal error"},
		"a Python bug":                {log: python("TypeError: no") + strings.Repeat("fine\n", 9), crash: "TypeError: no"},
		"an uncaught Python error":    {log: python("KeyError: 'a'"), crash: "KeyError"},
		"an uncaught Node.js error":   {log: node("Error: no rows"), crash: "no rows"},
		"a pattern":                   {log: "CORRUPT\n", opts: logs.PanicOptions{Patterns: []string{"^COR"}}, crash: "CORRUPT"},
		"a listed class":              {log: python("TimeoutError: x"), opts: logs.PanicOptions{Exceptions: []string{"TimeoutError"}}, crash: "TimeoutError"},
		"a Python connection error":   {log: python("ConnectionRefusedError: [Errno 111] Connection refused")},
		"a Node.js connection error":  {log: node("Error: connect ECONNREFUSED 10.0.0.2:5432")},
		"a panic that is ignored":     {log: gopanic, opts: logs.PanicOptions{Ignore: []string{"no database"}}},
		"an exception that's ignored": {log: python("KeyError: 'a'"), opts: logs.PanicOptions{Ignore: []string{"KeyError"}}},
	} {
		fake.Run(t, name, func(t *testing.T) {
			w, _ := calm(t, always, c.opts)
			w.Rec.Event(oracle.Event{Type: oracle.EventCalmEnd, Service: "worker"})
			p := w.Process("worker")
			_, _ = io.WriteString(p.Log, c.log[:3])
			_, _ = io.WriteString(p.Log, c.log[3:])
			if p.End(fake.Failed); c.crash == "" {
				assertRestarted(t, w, "worker")
			} else {
				assertCrash(t, w, c.crash)
			}
		})
	}
}

func TestWhetherAnExceptionEndedTheServiceOrWasSurvived(t *testing.T) {
	in := func(function, last string) string {
		return "Traceback (most recent call last):\n  File \"/w.py\", line 1, in " + function + "\n    f()\n" + last + "\n"
	}
	ruby := func(said string) string { return "/w.rb:3:in `f': " + said + "\n\tfrom /w.rb:9:in `<main>'\n" }
	const reset, lost = "ConnectionResetError: [Errno 104] Connection reset by peer", "lost the database, exiting\n"
	top, caught := in("<module>", "KeyError: 'a'"), in("work", "KeyError: 'a'")
	cleanup, refused := strings.Repeat("closing a connection\n", 50), ruby("Connection refused (Errno::ECONNREFUSED)")
	for name, c := range map[string]struct {
		log    string
		pause  time.Duration
		then   string
		status int
		crash  string
	}{
		"a long message":               {in("<module>", "ValueError: bad"+strings.Repeat("\nid\n  required", 30)), 0, "", 1, "ValueError"},
		"a long cleanup":               {top, 0, cleanup, 1, "KeyError"},
		"a slow cleanup":               {top, time.Minute, cleanup, 1, "KeyError"},
		"a cleanup that fails":         {top, 0, in("close", reset), 1, "KeyError"},
		"logged, and then an exit":     {caught, 0, cleanup, 3, "KeyError"},
		"logged, and then status 0":    {caught, 0, "", 0, ""},
		"long before a loss":           {top, 3 * time.Second, lost, 1, ""},
		"long before another status":   {top, 3 * time.Second, "bye\n", 3, ""},
		"caught long before":           {caught, 3 * time.Second, "bye\n", 1, ""},
		"caught just before a loss":    {caught, 0, lost, 1, ""},
		"just before an uncaught loss": {top, 0, in("<module>", reset), 1, ""},
		"Ruby, a bug after a loss":     {ruby("undefined method `connection lost' for nil (NoMethodError)"), 0, refused, 1, "NoMethodError"},
		"Ruby, refused":                {refused, 0, "", 1, ""},
		"Ruby, PostgreSQL":             {ruby("PQconsumeInput() SSL SYSCALL error (PG::ConnectionBad)"), 0, "", 1, ""},
		"Ruby, MySQL":                  {ruby("MySQL server has gone away (Mysql2::Error)"), 0, "", 1, ""},
		"Go, a fatal log line":         {"read tcp 10.0.0.2:5432: connection reset by peer\n", 0, "", 1, ""},
	} {
		fake.Run(t, name, func(t *testing.T) {
			w, _ := faulted(t, always)
			p := w.Process("worker")
			_, _ = io.WriteString(p.Log, c.log)
			time.Sleep(c.pause)
			_, _ = io.WriteString(p.Log, c.then)
			if p.End(backend.Exit{Status: c.status}); c.crash != "" {
				assertCrash(t, w, c.crash)
				return
			}
			time.Sleep(time.Second)
			assert.Empty(t, w.Aborts())
			assert.Len(t, w.Events(schema.EventRestartDue), 1)
		})
	}
}

func TestThePolicysLimitsHoldDuringTheBoot(t *testing.T) {
	for message, c := range map[string]struct {
		exit   backend.Exit
		starts []string
	}{
		"worker exited with status 1 during boot, and its restart policy had used up its 2 attempts": {
			fake.Failed, []string{"0s start worker", "1.1s start worker", "2.3s start worker"},
		},
		"worker exited with status 0 during boot": {fake.Finished, []string{"0s start worker"}},
	} {
		fake.Run(t, fmt.Sprint(c.exit), func(t *testing.T) {
			w, svc := fake.NewWorld(t), onFailure(2)
			svc.Job = c.exit == fake.Failed
			w.Set("worker", fake.Program{RunsFor: time.Second, Exit: c.exit})
			_, _ = boot(t, w, svc)
			time.Sleep(time.Minute)
			assert.Equal(t, c.starts, w.Timeline(oracle.EventStart))
			assertAborted(t, w, schema.WorldNotReady, "worker", message)
		})
	}
}
