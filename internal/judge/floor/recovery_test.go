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
// took writes, and c did not.
func (w *world) recover() *world {
	w.write("k", "a", oracle.Ok)
	w.write("k", "b", oracle.Ok)
	w.write("k", "c", oracle.Fail)
	w.heal(w.inject("proc.kill(a)@1s..2s", "a"))
	w.Event(oracle.Event{Type: oracle.EventPhase, Phase: oracle.PhaseRecover, Index: w.index})
	w.Event(oracle.Event{Type: oracle.EventRecovered})
	w.write("k", "b", oracle.Ok)
	return w
}

func (w *world) refuseTen(node string) {
	for range 10 {
		w.write("k", node, oracle.Fail)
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
			w.refuseTen("c")
			w.write("k", "a", oracle.Ok)
		}, "ab"},
		"one standby is not enough for two": {"", nothing, func(w *world) {
			w.refuseTen("b")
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
				if writes, _ := w.Owes(node); writes {
					owing += node
				}
			}
			assert.Equal(t, c.owing, owing)
		})
	}
}

func TestNothingIsOwedThatWasNotPromised(t *testing.T) {
	w := promising(t, 0, "")
	assert.True(t, w.WritersKnown())
	writes, _ := w.recover().Owes("a")
	assert.False(t, writes)
	assert.NoError(t, w.Recovering())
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

func TestTheLoadLastsUntilEachWriterOrItsStandbyHasServed(t *testing.T) {
	for _, node := range []string{"a", "c"} {
		w := promising(t, time.Second, "").recover()
		w.write("k", node, oracle.Info)
		require.EqualError(t, w.Recovering(), "a has served no write since recovery")
		w.write("k", node, oracle.Ok)
		assert.NoError(t, w.Recovering())
	}
	assert.NoError(t, promising(t, time.Second, client.RouteLeader).recover().Recovering())
}

func TestARefusalUnderLoadMeansNothingAtANodeThatAlwaysShedSome(t *testing.T) {
	for served, want := range map[int]bool{8: false, 9: true} {
		w := promising(t, time.Second, "")
		w.write("k", "a", oracle.Fail)
		for range served {
			w.write("k", "a", oracle.Ok)
		}
		w.recover()
		writes, steadily := w.Owes("a")
		assert.Equal(t, []bool{true, want}, []bool{writes, steadily})
		_, steadily = w.Owes("b")
		assert.True(t, steadily)
	}
}

func TestClientsCanShowWhatTheProbesAskFor(t *testing.T) {
	for _, missing := range []string{"", "a", "b", "c", "write"} {
		w := newWorld(t)
		late := w.begin("write", "k", "a")
		w.read("k", "a", oracle.Ok)
		w.Event(oracle.Event{Type: oracle.EventPhase, Phase: oracle.PhaseRecover, Index: w.index})
		late(oracle.Ok, "a", "")
		outcomes := map[string]oracle.Type{"a": oracle.Ok, "b": oracle.Ok, "c": oracle.Ok, "write": oracle.Ok}
		outcomes[missing] = oracle.Info
		w.write("k", "b", outcomes["write"])
		for _, node := range []string{"a", "b", "c"} {
			w.read("k", node, outcomes[node])
		}
		assert.Equal(t, missing == "", w.ClientsServed(), missing)
	}
}
