package floor_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/pkg/oracle"
)

func promising(t *testing.T, promise time.Duration, route string) *world {
	plan := planOf(t)
	plan.Require.Recovery, plan.Client.Route = promise, route
	return worldOf(t, plan)
}

// recover has a fault come and go, after which the probes are served at once. Before it, a and b
// took writes, and c did not. The heal is at an hour.
func (w *world) recover() *world {
	w.write("k", "a", oracle.Ok)
	w.write("k", "b", oracle.Ok)
	w.write("k", "c", oracle.Fail)
	w.heal(w.inject("proc.kill(a)@1s..2s", "a"))
	w.now = time.Hour
	w.Event(oracle.Event{Type: oracle.EventPhase, Phase: oracle.PhaseRecover, Time: int64(w.now)})
	w.Event(oracle.Event{Type: oracle.EventRecovered, Index: w.index})
	w.write("k", "b", oracle.Ok)
	return w
}

// refuse has a node refuse a key at some milliseconds after the heal.
func (w *world) refuse(key, node string, times ...time.Duration) {
	for _, ms := range times {
		w.now = time.Hour + ms*time.Millisecond
		w.begin("write", key, node)(oracle.Fail, node, "read\nonly")
	}
}

func TestWhichNodesOweWritesAfterRecovery(t *testing.T) {
	nothing := func(*world) {}
	for name, c := range map[string]struct {
		route         string
		before, after func(*world)
		owing         string
	}{
		"those that took them before": {"", nothing, nothing, "ab"},
		"a standby takes over":        {"", nothing, func(w *world) { w.write("k", "c", oracle.Ok) }, "bc"},
		"and hands back": {"", nothing, func(w *world) {
			w.write("k", "c", oracle.Ok)
			w.write("k", "c", oracle.Fail)
			w.write("k", "a", oracle.Ok)
		}, "ab"},
		"one standby is not enough for two": {"", nothing, func(w *world) {
			w.write("k", "b", oracle.Fail)
			w.write("k", "c", oracle.Ok)
		}, "abc"},
		"one has stepped down":    {"", nothing, func(w *world) { w.follows("a") }, "b"},
		"followers take them too": {"", func(w *world) { w.follows("b") }, func(w *world) { w.follows("a") }, "ab"},
		"any may lead":            {client.RouteLeader, nothing, nothing, "abc"},
	} {
		t.Run(name, func(t *testing.T) {
			w := promising(t, time.Second, c.route)
			c.before(w)
			c.after(w.recover())
			owing := ""
			for _, node := range []string{"a", "b", "c"} {
				if every, _ := w.Owes(node); every {
					owing += node
				}
			}
			assert.Equal(t, c.owing, owing)
			w.refuse("k", "a", 0, 500, 1000, 1001)
			assert.Equal(t, owing[0] == 'a', w.Overdue() != nil)
		})
	}
}

func TestNothingIsOwedThatWasNotPromised(t *testing.T) {
	w := promising(t, 0, "")
	assert.True(t, w.WritersKnown())
	w.recover().refuse("k", "a", 0, 500, 1000, 1001)
	assert.NoError(t, w.Recovering())
	assert.NoError(t, w.Overdue())
}

func TestTheFirstFaultWaitsUntilEachNodeWasSentAWrite(t *testing.T) {
	w := promising(t, time.Second, "")
	for _, node := range []string{"a", "b", "c"} {
		w.read("k", node, oracle.Ok)
		require.False(t, w.WritersKnown())
		w.write("k", node, oracle.Fail)
	}
	assert.True(t, w.WritersKnown())
	assert.True(t, promising(t, time.Second, client.RouteLeader).WritersKnown())
}

func TestTheLoadLastsUntilEachWriterHasServedEnough(t *testing.T) {
	for route, writers := range map[string][]string{"": {"a", "b"}, client.RouteLeader: {"b"}} {
		w := promising(t, time.Second, route).recover()
		if len(writers) > 1 {
			w.write("k", "a", oracle.Ok)
		}
		for _, node := range writers {
			for range 31 {
				w.write("k", node, oracle.Info)
				require.Error(t, w.Recovering())
				w.write("k", node, oracle.Ok)
			}
		}
		assert.NoError(t, w.Recovering())
	}
}

func TestWhenAKeyThatIsRefusedIsOverdue(t *testing.T) {
	for name, c := range map[string]struct {
		refused []time.Duration
		overdue bool
	}{
		"past the deadline":           {[]time.Duration{0, 10, 20, 1001}, true},
		"until the deadline":          {[]time.Duration{0, 10, 20, 1000}, false},
		"a few timeouts":              {[]time.Duration{0, 1000, 2000}, false},
		"briefly, at the deadline":    {[]time.Duration{900, 1000, 1100, 1400}, false},
		"for long, once it came back": {[]time.Duration{3000, 3100, 3200, 3501}, true},
	} {
		t.Run(name, func(t *testing.T) {
			w := promising(t, time.Second, "").recover()
			w.refuse("dead", "a", 0, 0, 0, 0)
			w.write("dead", "a", oracle.Ok)
			for _, at := range c.refused {
				require.NoError(t, w.Overdue())
				w.write("live", "a", oracle.Ok)
				w.write("dead", "b", oracle.Ok)
				w.refuse("dead", "a", at)
			}
			w.write("dead", "a", oracle.Ok)
			if !c.overdue {
				assert.NoError(t, w.Overdue())
				return
			}
			assert.EqualError(t, w.Overdue(),
				`a served none of 4 writes of dead in a row ("read\nonly"), though require.recovery (1s) had run out`)
			assert.NoError(t, w.Recovering(), "more load would change nothing")
		})
	}
}

func TestAWriteFromBeforeRecoveryBeginsNoRefusals(t *testing.T) {
	w := promising(t, time.Second, "")
	end := w.begin("write", "k", "a")
	w.recover()
	end(oracle.Info, "a", "timeout")
	w.refuse("k", "a", 2000, 2001, 2002, 2003)
	assert.NoError(t, w.Overdue())
}
