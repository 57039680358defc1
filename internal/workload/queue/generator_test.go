package queue

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

var null = json.RawMessage("null")

func newTestGenerator(keys int) *generator {
	return newGenerator(schema.Workload{Keys: keys, Mix: Type.Mix})
}

func complete(t *testing.T, g *generator, req workload.Request, value json.RawMessage) {
	t.Helper()
	_, err := g.Complete(req, value)
	require.NoError(t, err)
}

// queues is a correct system.
type queues map[string][]json.RawMessage

func (q queues) serve(t *testing.T, g *generator, req workload.Request) {
	answer := null
	if held := q[req.Key]; req.Operation == Enqueue {
		q[req.Key] = append(held, req.Value)
	} else if len(held) > 0 {
		answer, q[req.Key] = held[0], held[1:]
	}
	complete(t, g, req, answer)
}

func (q queues) held() (n int) {
	for _, elements := range q {
		n += len(elements)
	}
	return n
}

func TestTheLoadKeepsASmallBacklogOutOfReachOfUnknownDequeues(t *testing.T) {
	for _, keys := range []int{1, 8} {
		g, rng, system := newTestGenerator(keys), prng.New(1, "test", 0), queues{}
		for i := range 4000 {
			system.serve(t, g, g.Next(rng, i%12 == 0))
		}
		require.GreaterOrEqual(t, system.held(), keys*backlog)
		require.Less(t, system.held(), 200)

		g.Freeze(nil)
		doubted := map[string]bool{}
		for i := range 2000 {
			if req := g.Next(rng, false); i%2 == 0 {
				system.serve(t, g, req)
			} else if g.Unknown(req); req.Operation == Dequeue {
				doubted[req.Key] = true
			}
		}
		require.LessOrEqual(t, len(doubted), 2)

		g.Freeze(nil)
		require.False(t, doubted[g.busy])
		for i := range 2000 {
			system.serve(t, g, g.Next(rng, i%12 == 0))
		}
		require.Less(t, system.held(), 300, "the load works off what gathered")
	}
}

func TestAnAnswerIsAnIntegerOrNull(t *testing.T) {
	for answer, want := range map[string]string{
		`7`: "7", `"7"`: "7", `null`: "null", `-3`: "-3", `[7]`: "", `[]`: "", `1.5`: "", `"x"`: "", `""`: "", ``: "",
	} {
		got, err := newTestGenerator(1).Complete(dequeue("k0"), json.RawMessage(answer))
		require.Equal(t, want, string(got), answer)
		require.Equal(t, want == "", err != nil, answer)
	}
}

func TestAnElementIsLackingUntilItComesOutWhateverIsUnknown(t *testing.T) {
	g, read := newTestGenerator(1), dequeue("k0")
	early, slow, unacknowledged := g.Write("k0"), g.Write("k0"), g.Write("k0")
	complete(t, g, read, early.Value)
	complete(t, g, early, nil)
	complete(t, g, slow, nil)
	complete(t, g, read, unacknowledged.Value)
	complete(t, g, read, early.Value)
	g.Unknown(read)
	require.Equal(t, []int{2, 1}, []int{g.Lacks(read, nil), g.Lacks(read, []byte("[null]"))})
	complete(t, g, read, slow.Value)
	require.Equal(t, []int{2, 0}, []int{g.Lacks(read, nil), g.Lacks(read, []byte("[null]"))})
}

func TestAMarkerShowsOnceItHasComeOutAnywhere(t *testing.T) {
	g := newTestGenerator(1)
	read, marker := g.Probe()
	complete(t, g, marker, nil)
	require.False(t, g.Shows([]byte("[null]"), marker))
	complete(t, g, read, marker.Value)
	require.True(t, g.Shows([]byte("[null]"), marker))
	require.True(t, g.Empty(null))
	require.False(t, g.Empty(marker.Value))
}

func TestADrainEndsWhateverTheQueueAnswers(t *testing.T) {
	g, read := newTestGenerator(1), dequeue("k0")
	pages := func(answer json.RawMessage) (n int) {
		for more := true; more; n++ {
			complete(t, g, read, answer)
			_, more = g.Page(read, answer)
		}
		return n
	}
	require.Equal(t, 1, pages(null))
	require.Equal(t, 1, pages(g.Write("k1").Value))
	require.Equal(t, mostRepeats+1, pages(g.Write("k0").Value))
}

func TestOnlyAnElementCountsTowardsTheFloor(t *testing.T) {
	counts := floors(schema.Workload{})[0].Counts
	require.True(t, counts(oracle.Record{F: Dequeue.F, Type: oracle.Ok, Value: []byte("7")}))
	require.False(t, counts(oracle.Record{F: Dequeue.F, Type: oracle.Ok, Value: null}))
	require.False(t, counts(oracle.Record{F: Enqueue.F, Type: oracle.Ok, Value: []byte("7")}))
}
