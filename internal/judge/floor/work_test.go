package floor_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/pkg/oracle"
)

// sharded has a serve ka and b serve kb. Any node redirects to them, and c has no key.
func sharded(t *testing.T) *world {
	w := newWorld(t)
	w.begin("write", "ka", "b")(oracle.Ok, "a", "")
	w.begin("write", "kb", "c")(oracle.Ok, "b", "")
	return w
}

func TestAShardWhoseKeysTookNoWriteWasNotTested(t *testing.T) {
	w := sharded(t)
	number := w.inject("proc.pause(b)@1s..2s", "b")
	w.write("ka", "a", oracle.Ok)
	w.write("new", "a", oracle.Ok)
	w.read("kb", "b", oracle.Ok)
	late := w.begin("write", "kb", "a")
	w.heal(number)
	late(oracle.Ok, "b", "")
	require.NoError(t, w.lack(number), "the other shard met the floor")
	require.EqualError(t, w.Idle(number), "the keys that b serves took no write in its window")
	assert.Contains(t, w.hint(w.Idle(number)), "proc.pause(b, outage=true)@1s..2s")

	number = w.inject("net.partition(b)@3s..4s", "b")
	w.begin("write", "newer", "a")(oracle.Ok, "b", "")
	require.NoError(t, w.Idle(number))
	w.heal(number)

	number = w.inject("proc.pause(b, outage=true)@5s..6s", "b")
	w.write("ka", "a", oracle.Ok)
	require.NoError(t, w.Idle(number), "it was declared")
}

func TestWithHalfTheNodesFaultedOnlyAWriteElsewhereShowsAnIdleShard(t *testing.T) {
	w := sharded(t)
	w.write("kc", "c", oracle.Ok)
	number := w.inject("proc.kill(majority)@1s..2s", "a", "b")
	w.write("ka", "a", oracle.Fail)
	require.NoError(t, w.Idle(number))
	w.write("kc", "c", oracle.Ok)
	require.ErrorContains(t, w.Idle(number), "the keys that a serves")
}

func TestANodeThatServedNothingWasNotTestedUnlessItFollows(t *testing.T) {
	for _, text := range []string{"proc.kill(c)@1s..2s", "proc.kill(c, outage=true)@1s..2s"} {
		w := sharded(t)
		number := w.inject(text, "c")
		w.write("ka", "a", oracle.Ok)
		w.heal(number)
		w.write("kc", "c", oracle.Ok)
		require.EqualError(t, w.Idle(number), "c served nothing, before or during it")
	}
	w := sharded(t)
	w.Event(oracle.Event{Type: oracle.EventRole, Service: "c", Message: client.Follower})
	number := w.inject("proc.kill(c)@1s..2s", "c")
	w.write("ka", "a", oracle.Ok)
	require.NoError(t, w.Idle(number))
}

func TestALeadersKeysMayBeWrittenThroughItsSuccessor(t *testing.T) {
	w := newWorld(t)
	w.write("old", "a", oracle.Ok)
	number := w.inject("net.partition(role:leader)@1s..2s", "a")
	for range 5 {
		w.write("old", "a", oracle.Info)
		w.write("old", "b", oracle.Fail)
	}
	w.write("new", "b", oracle.Ok)
	w.heal(number)
	w.read("old", "b", oracle.Ok)
	require.NoError(t, w.Idle(number))
}

func TestKeysThatStopBehindAProxyAreNamed(t *testing.T) {
	idle := func(lostOfLive, lostOfStopped int) error {
		w := newWorld(t)
		number := w.inject("proc.kill(shard)@1s..2s", "shard")
		w.write("live", "a", oracle.Ok)
		for range lostOfLive {
			w.write("live", "a", oracle.Info)
		}
		for range lostOfStopped {
			w.write("stopped", "a", oracle.Fail)
			w.begin("cas", "contended", "a")(oracle.Fail, "a", client.ErrMismatch)
		}
		w.heal(number)
		return w.Idle(number)
	}
	require.EqualError(t, idle(0, 2), "1 of the keys, such as stopped, took no write in its window while others did")
	require.NoError(t, idle(0, 1))
	require.NoError(t, idle(1, 4), "writes are lost at random")
	require.Error(t, idle(1, 5))
}

func TestAFaultThatStopsEveryKeyUndeclaredTestedNone(t *testing.T) {
	w := sharded(t)
	number := w.inject("proc.kill(db)@1s..2s", "db")
	w.write("ka", "a", oracle.Fail)
	require.EqualError(t, w.Idle(number), "no key took a write in its window")
}

func TestATransactionThatFailsOnADeadKeyIsNoLossOfItsOtherKeys(t *testing.T) {
	plan := planOf(t)
	plan.Workload.Type = "list-append"
	w := worldOf(t, plan)
	txn := func(outcome oracle.Type, steps string) {
		r := oracle.Record{Type: oracle.Invoke, F: "txn", Value: json.RawMessage(steps), Node: "a"}
		w.record(r)
		r.Type = outcome
		w.record(r)
	}
	number := w.inject("proc.kill(shard)@1s..2s", "shard")
	for range 3 {
		txn(oracle.Ok, `[["append","live",1]]`)
		txn(oracle.Fail, `[["append","live",2],["append","dead",3]]`)
		txn(oracle.Fail, `[["append","live",4],["r","dead",null]]`)
		txn(oracle.Fail, `[["r","dead",null],["append","dead",5]]`)
	}
	require.ErrorContains(t, w.Idle(number), "such as dead, took no write")
}
