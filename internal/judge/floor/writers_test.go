package floor_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/pkg/oracle"
)

func TestANodeThatTakesNoMoreWritesIsToldOf(t *testing.T) {
	w := newWorld(t)
	w.write("k", "a", oracle.Ok)
	w.write("k", "b", oracle.Ok)
	w.write("k", "c", oracle.Fail)
	w.heal(w.inject("net.partition(a)@1s..2s", "a"))
	w.write("k", "a", oracle.Ok)
	w.Event(oracle.Event{Type: oracle.EventRecovered})
	w.write("k", "b", oracle.Ok)
	for range 10 {
		assert.Empty(t, w.Unrecovered())
		for _, node := range []string{"a", "b", "c"} {
			w.write("k", node, oracle.Info)
			w.read("k", node, oracle.Ok)
		}
	}
	assert.Equal(t, []string{"a took writes before the first fault, and none of 10 after recovery"}, w.Unrecovered())
	w.Event(oracle.Event{Type: oracle.EventRole, Service: "a", Message: client.Follower})
	assert.Empty(t, w.Unrecovered())
}

func TestKeysThatTakeNoMoreWritesAreToldOf(t *testing.T) {
	w := newWorld(t)
	w.heal(w.inject("proc.pause(shard)@1s..2s", "shard"))
	w.Event(oracle.Event{Type: oracle.EventRecovered})
	for range 3 {
		w.write("alive", "a", oracle.Ok)
		w.write("dead", "a", oracle.Info)
	}
	assert.Equal(t, []string{"1 of the keys, such as dead, took no write after recovery while others did"}, w.Unrecovered())
	w.write("dead", "a", oracle.Ok)
	assert.Empty(t, w.Unrecovered())
}

// recovered returns a world that promises a recovery, and whose probes were served as soon as its fault was healed.
// Before it, a and b took writes, and c did not.
func recovered(t *testing.T, promise time.Duration, route string) *world {
	plan := planOf(t)
	plan.Require.Recovery, plan.Client.Route = promise, route
	w := worldOf(t, plan)
	w.write("k", "a", oracle.Ok)
	w.write("k", "b", oracle.Ok)
	w.write("k", "c", oracle.Fail)
	w.heal(w.inject("proc.kill(a)@1s..2s", "a"))
	w.now = time.Hour
	w.Event(oracle.Event{Type: oracle.EventPhase, Phase: oracle.PhaseRecover, Time: int64(w.now)})
	w.Event(oracle.Event{Type: oracle.EventRecovered})
	w.write("k", "b", oracle.Ok)
	return w
}

func TestANodeMustTakeWritesAgainInThePromisedTime(t *testing.T) {
	follows := func(w *world) { w.Event(oracle.Event{Type: oracle.EventRole, Service: "a", Message: client.Follower}) }
	for name, c := range map[string]struct {
		promise time.Duration
		route   string
		inTime  func(*world)
		overdue bool
	}{
		"it never does":           {time.Second, "", func(*world) {}, true},
		"it does":                 {time.Second, "", func(w *world) { w.write("k", "a", oracle.Ok) }, false},
		"a standby takes over":    {time.Second, "", func(w *world) { w.write("k", "c", oracle.Ok) }, false},
		"it has become follower":  {time.Second, "", follows, false},
		"writes follow a leader":  {time.Second, client.RouteLeader, func(*world) {}, false},
		"no time was promised it": {0, "", func(*world) {}, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := recovered(t, c.promise, c.route)
			for range 20 {
				w.write("k", "a", oracle.Fail)
			}
			c.inTime(w)
			end := w.begin("write", "k", "a")
			w.now += 2 * time.Second
			end(oracle.Info, "a", "timeout")
			require.NoError(t, w.Overdue(), "no write began after the deadline")
			assert.Equal(t, c.overdue, w.Recovering() != nil)

			w.write("k", "a", oracle.Fail)
			require.NoError(t, w.Recovering())
			w.write("k", "a", oracle.Ok)
			if c.overdue {
				assert.ErrorContains(t, w.Overdue(), "a took writes before the first fault, and none of 22")
			} else {
				assert.NoError(t, w.Overdue())
			}
		})
	}
}

func TestAFewErrorsAfterThePromisedTimeProveNothing(t *testing.T) {
	w := recovered(t, time.Second, "")
	w.now += 2 * time.Second
	for range 9 {
		w.write("k", "a", oracle.Info)
	}
	require.Error(t, w.Recovering())
	w.write("k", "a", oracle.Ok)
	require.NoError(t, w.Recovering())
	assert.NoError(t, w.Overdue())
}

func TestKeysMustTakeWritesAgainInThePromisedTime(t *testing.T) {
	w := recovered(t, time.Second, client.RouteLeader)
	for range 9 {
		w.write("dead", "b", oracle.Info)
	}
	require.Error(t, w.Recovering())
	w.now += 2 * time.Second
	w.write("k", "b", oracle.Info)
	require.NoError(t, w.Overdue(), "that key has taken a write")
	w.write("dead", "b", oracle.Info)
	assert.ErrorContains(t, w.Overdue(), "1 of the keys, such as dead")
}
