package floor_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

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
	w.write("k", "a", oracle.Ok)
	for range 10 {
		assert.Empty(t, w.Unrecovered())
		w.write("k", "b", oracle.Ok)
		for _, node := range []string{"a", "b", "c"} {
			w.write("k", node, oracle.Info)
			w.read("k", node, oracle.Ok)
		}
	}
	assert.Equal(t, []string{"a took writes before the first fault, and none of its last 10"}, w.Unrecovered())
	w.follows("a")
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

func TestAKindOfWriteThatIsNeverServedAgainIsToldOf(t *testing.T) {
	w := newWorld(t)
	w.heal(w.inject("proc.kill(a)@1s..2s", "a"))
	w.Event(oracle.Event{Type: oracle.EventRecovered})
	for range 10 {
		assert.Empty(t, w.Unrecovered())
		w.write("k", "a", oracle.Ok)
		w.begin("cas", "k", "a")(oracle.Fail, "a", "HTTP 503")
	}
	assert.Equal(t, []string{"none of 10 cas operations was served after recovery"}, w.Unrecovered())
}
