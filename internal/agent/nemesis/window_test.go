package nemesis

import (
	"context"
	"errors"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/testenv/fake"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

const ms = time.Millisecond

var usualFloor = schema.Require{WindowWrites: 1, WindowReads: 1}

func TestAWindowThatMeetsItsFloorInTimeIsAsPlanned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, setting{faults: []string{"proc.kill(n2)@1s..3s"}, require: usualFloor})
		w.do(1500*ms, "write", "n1", oracle.Ok)
		w.do(1600*ms, "read", "n2", oracle.Fail)
		assert.Zero(t, w.play())
		assert.Equal(t, []string{"1s exit n2 fault", "1s fault n2", "3s proof", "3s start n2", "3s heal n2"},
			w.Timeline(oracle.EventExit, oracle.EventFault, oracle.EventProof, oracle.EventStart, oracle.EventHeal))
		assert.Empty(t, w.Events(oracle.EventProblem))
		assert.Equal(t, []oracle.Event{
			{Time: 1e9, Index: 2, Type: oracle.EventFault, Fault: 1, Kind: "proc.kill", Services: []string{"n2"},
				Message: "proc.kill(n2)@1s..3s"},
			{Time: 3e9, Index: 6, Type: oracle.EventProof, Fault: 1, Kind: "proc.kill",
				Figures: map[string]int64{"exits_reaped": 1}},
		}, w.Events(oracle.EventFault, oracle.EventProof))
		assert.Equal(t, []string{"await[n2]", "disturb[n2]", "disturb[]", "finish"}, w.told)
	})
}

func TestAWindowIsHeldUntilItsFloorIsMet(t *testing.T) {
	type op struct {
		at      time.Duration
		f, node string
		outcome oracle.Type
	}
	write, read := op{1500 * ms, "write", "n1", oracle.Ok}, op{1600 * ms, "read", "n2", oracle.Fail}
	for name, c := range map[string]struct {
		target string
		ops    []op
		held   time.Duration
	}{
		"a late read":             {"n2", []op{write, {4990 * ms, "read", "n2", oracle.Fail}}, 3 * time.Second},
		"a write before it":       {"n2", []op{read}, windowTimeout},
		"a write that failed":     {"n2", []op{{1500 * ms, "write", "n1", oracle.Info}, read}, windowTimeout},
		"a read before the write": {"n2", []op{read, {1700 * ms, "write", "n1", oracle.Ok}}, windowTimeout},
		"a read at another node":  {"n2", []op{write, {1600 * ms, "read", "n3", oracle.Ok}}, windowTimeout},
		"attempts, with all down": {"all", []op{
			{1500 * ms, "write", "n1", oracle.Info}, read,
			{1700 * ms, "read", "n1", oracle.Fail}, {1800 * ms, "read", "n3", oracle.Fail},
		}, 0},
	} {
		fake.Run(t, name, func(t *testing.T) {
			w := start(t, setting{faults: []string{"proc.kill(" + c.target + ")@1s..2s"}, require: usualFloor})
			for _, o := range c.ops {
				w.do(o.at, o.f, o.node, o.outcome)
			}
			assert.Equal(t, c.held, w.play())
			assert.Equal(t, []string{(2*time.Second + c.held).String() + " proof"},
				w.Timeline(oracle.EventProof, oracle.EventProblem), "a missed floor is for the runner to find")
		})
	}
}

func TestAWindowIsHeldUntilItsEffectIsProven(t *testing.T) {
	pausing := func(t *testing.T, lag time.Duration, need schema.Require) *world {
		programs := map[string]fake.Program{"n2": {PauseLags: lag}}
		return start(t, setting{faults: []string{"proc.pause(n2)@1s..2s"}, programs: programs, require: need})
	}
	ending := []oracle.EventType{oracle.EventProof, oracle.EventProblem, oracle.EventHeal}
	fake.Run(t, "late", func(t *testing.T) {
		w := pausing(t, 4*time.Second, schema.Require{})
		assert.Equal(t, 3*time.Second, w.play())
		assert.Equal(t, []string{"5s proof", "5s heal n2"}, w.Timeline(ending...))
	})
	for name, need := range map[string]schema.Require{"never": {}, "never, nor its floor": usualFloor} {
		fake.Run(t, name, func(t *testing.T) {
			w := pausing(t, time.Hour, need)
			assert.Equal(t, windowTimeout, w.play())
			require.Equal(t, []string{"17s problem fault.no_effect", "17s heal n2"}, w.Timeline(ending...))
			problem := w.Events(oracle.EventProblem)[0]
			assert.Equal(t, "proc.pause(n2)@1s..2s: n2: only 3 of its 4 threads are stopped", problem.Message)
			assert.Equal(t, "proc.pause", problem.Kind)
			assert.False(t, w.Process("n2").Paused(), "it is healed all the same")
		})
	}
}

func TestAllThatFollowsALateStepShiftsWithIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, setting{
			faults:   []string{"proc.restart(n1)@1s..2s", "proc.pause(n2)@3s..4s", "proc.kill(n3)@5s..6s"},
			programs: map[string]fake.Program{"n1": {StopTakes: 5 * time.Second}, "n2": {PauseLags: 11 * time.Second}},
		})
		assert.Equal(t, 15*time.Second, w.play())
		assert.Equal(t, []string{
			"6s fault n1", "7s heal n1", // It is stamped at the exit, and still lasts its second.
			"8s fault n2", "19s heal n2",
			"20s fault n3", "21s heal n3",
		}, w.windows())
	})
}

func TestWhatClientsDoDuringAHealIsOutsideTheWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, setting{faults: []string{"proc.kill(n1)@1s..2s"}})
		w.Set("n1", fake.Program{StartTakes: 4 * time.Second})
		w.do(1500*ms, "write", "n2", oracle.Ok)
		w.do(3*time.Second, "write", "n2", oracle.Ok)
		assert.Equal(t, 4*time.Second, w.play())
		require.Equal(t, []string{"1s fault n1", "6s heal n1"}, w.windows())
		assert.EqualValues(t, 6, w.Rec.Index())
		assert.EqualValues(t, 4, w.Events(oracle.EventHeal)[0].Index)
	})
}

func TestFaultsThatOverlapHealAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, setting{faults: []string{"proc.pause(n1)@1s..4s", "proc.pause(n2)@2s..3s"}})
		paused := make(chan []bool, 1)
		time.AfterFunc(3500*ms, func() { paused <- []bool{w.Process("n1").Paused(), w.Process("n2").Paused()} })
		w.play()
		assert.Equal(t, []bool{true, false}, <-paused)
		assert.Equal(t, []string{"1s fault n1", "2s fault n2", "3s heal n2", "4s heal n1"}, w.windows())
	})
}

func TestFaultsOfOneMomentWaitForAWriteOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, setting{faults: []string{"proc.pause(n1)@1s..2s", "proc.pause(n2)@1s..3s"}})
		w.play()
		assert.Equal(t, []string{
			"await[n1]", "disturb[n1]", "disturb[n1 n2]", "disturb[n2]", "finish", "disturb[]", "finish",
		}, w.told)
	})
}

func TestAnEndComesBeforeAStartAtTheSameTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, setting{faults: []string{"proc.pause(n1)@2s..3s", "proc.kill(n1)@1s..2s"}})
		w.play()
		assert.Equal(t, []string{"1s fault n1", "2s heal n1", "2s fault n1", "3s heal n1"}, w.windows())
	})
}

func TestTheFirstFaultWaitsForAWrite(t *testing.T) {
	empty := func(t *testing.T) *world {
		w := start(t, setting{faults: []string{"proc.kill(n1)@1s..2s"}, empty: true})
		w.do(100*ms, "read", "n1", oracle.Ok)
		w.do(200*ms, "write", "n1", oracle.Info)
		return w
	}
	fake.Run(t, "that comes late", func(t *testing.T) {
		w := empty(t)
		w.do(29990*ms, "write", "n1", oracle.Ok)
		assert.Equal(t, 29*time.Second, w.play())
		assert.Equal(t, []string{"30s fault n1", "31s heal n1"}, w.windows())
	})
	fake.Run(t, "that never comes", func(t *testing.T) {
		w := empty(t)
		_ = w.fails(61*time.Second, schema.FloorOps,
			"no write succeeded in 1m0s, so a fault would have had nothing to lose")
		assert.Empty(t, w.windows())
	})
}

func TestAFaultThatCannotBeInjectedIsNotStampedAndEndsTheSchedule(t *testing.T) {
	for text, c := range map[string]struct {
		fake.Program
		grace   time.Duration
		message string
	}{
		"proc.pause(n1)@1s..2s": {fake.Program{PauseError: errors.New("not permitted")}, 0, "n1: not permitted"},
		"proc.restart(n1, grace=1m0s)@1s..2s": {
			fake.Program{ReportTakes: time.Hour}, time.Minute, "n1 did not stop within its grace and timeouts.window",
		},
	} {
		fake.Run(t, text, func(t *testing.T) {
			programs := map[string]fake.Program{"n1": c.Program}
			w := start(t, setting{faults: []string{text, "proc.kill(n2)@3s..4s"}, programs: programs})
			why := w.fails(time.Second+windowTimeout+c.grace, schema.FaultNoEffect, text+": "+c.message)
			assert.Equal(t, w.nemesis.World.Faults[0].Kind, why.Fault)
			assert.Empty(t, w.windows())
		})
	}
}

func TestTheWaitForAStopStretchesToTheServicesGrace(t *testing.T) {
	fake.Run(t, "a minute", func(t *testing.T) {
		programs := map[string]fake.Program{"n1": {StopTakes: time.Hour}}
		w := start(t, setting{faults: []string{"proc.restart(n1)@1s..2s"}, programs: programs})
		w.Cluster.Member("n1").Spec.Lifecycle.StopGrace = new(time.Minute)
		w.play()
		assert.Equal(t, []string{"1m1s fault n1", "1m2s heal n1"}, w.windows())
		told := w.Events(schema.EventInject)
		require.Len(t, told, 1)
		assert.Equal(t, int64(time.Minute), told[0].Figures["grace"])
	})
}

func TestAStopThatCrashesItsTargetIsStampedAndNamed(t *testing.T) {
	fake.Run(t, "SIGSEGV", func(t *testing.T) {
		programs := map[string]fake.Program{"n1": {StopTakes: time.Hour}}
		w := start(t, setting{faults: []string{"proc.restart(n1, signal=SIGINT)@1s..2s"}, programs: programs})
		time.AfterFunc(3*time.Second, func() { w.Process("n1").End(backend.Exit{Signal: syscall.SIGSEGV}) })
		_, err := w.nemesis.Play(t.Context(), time.Now())
		require.Error(t, err)
		assert.Equal(t, []string{"3s fault n1"}, w.windows())
		require.Len(t, w.Aborts(), 1)
		assert.Equal(t, "n1 was ended by SIGSEGV while proc.restart was stopping it with SIGINT", w.Aborts()[0].Message)
	})
}

func TestAFaultThatCannotBeHealedIsNotSaidToBe(t *testing.T) {
	for message, c := range map[string]struct {
		fake.Program
		after time.Duration
	}{
		"no such program":           {fake.Program{StartError: errors.New("no such program")}, 0},
		"context deadline exceeded": {fake.Program{StartTakes: time.Hour}, recoverTimeout},
	} {
		fake.Run(t, message, func(t *testing.T) {
			w := start(t, setting{faults: []string{"proc.kill(n1)@1s..2s", "proc.kill(n2)@3s..4s"}})
			w.Set("n1", c.Program)
			_ = w.fails(2*time.Second+c.after, schema.FaultNotHealed, "proc.kill(n1)@1s..2s: starting n1: "+message)
			assert.Equal(t, []string{"1s fault n1"}, w.windows())
		})
	}
}

func TestAWorldThatEndsEarlyStopsAtOnceAndBlamesNoFault(t *testing.T) {
	for name, c := range map[string]struct {
		at    time.Duration
		empty bool
		want  []string
	}{
		"before a fault":      {500 * ms, false, nil},
		"waiting for a write": {5 * time.Second, true, nil},
		"inside a window":     {1500 * ms, false, []string{"1s fault n1"}},
		"holding a window":    {5 * time.Second, false, []string{"1s fault n1"}},
	} {
		fake.Run(t, name, func(t *testing.T) {
			programs := map[string]fake.Program{"n1": {PauseLags: time.Hour}}
			w := start(t, setting{faults: []string{"proc.pause(n1)@1s..2s"}, programs: programs, empty: c.empty})
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(c.at, cancel)
			began := time.Now()
			_, err := w.nemesis.Play(ctx, began)
			require.ErrorIs(t, err, context.Canceled)
			assert.Equal(t, c.at, time.Since(began))
			assert.Equal(t, c.want,
				w.Timeline(oracle.EventFault, oracle.EventProof, oracle.EventProblem, oracle.EventHeal))
		})
	}
}

func TestHealAllTakesTheLatestFaultFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, setting{faults: []string{"proc.kill(role:leader)@1s..2s", "proc.pause(n3)@1s..2s"}})
		for i, f := range w.nemesis.World.Faults {
			require.NoError(t, w.nemesis.Inject(t.Context(), i+1, f))
		}
		assert.Equal(t, []string{"n1"}, w.nemesis.InEffect()[1].Services)
		require.NoError(t, w.nemesis.HealAll(t.Context()))
		assert.Equal(t, []string{"0s fault n1", "0s fault n3", "0s heal n3", "0s heal n1"}, w.windows())
		assert.Empty(t, w.nemesis.InEffect())
	})
}
