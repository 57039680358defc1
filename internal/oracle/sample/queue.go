package sample

import (
	"math/rand/v2"
	"strconv"

	"github.com/thesis/thesis/pkg/oracle"
)

// Queues is some queues that deliver each element exactly once.
type Queues struct {
	Keys int
	last int
	held map[string][]int
}

// Ask implements System.
func (q *Queues) Ask(rng *rand.Rand) (f, key string, value any) {
	if key = "k" + strconv.Itoa(rng.IntN(q.Keys)); rng.IntN(2) == 0 {
		return "dequeue", key, nil
	}
	q.last++
	return "enqueue", key, q.last
}

// Apply implements System.
func (q *Queues) Apply(f, key string, value any) (any, bool) {
	switch held := q.held[key]; {
	case f == "enqueue":
		if q.held == nil {
			q.held = map[string][]int{}
		}
		q.held[key] = append(held, value.(int))
	case len(held) > 0:
		value, q.held[key] = held[0], held[1:]
	}
	return value, true
}

// Drain adds to a history of the queues a final drain of each.
func (q *Queues) Drain(records []oracle.Record) []oracle.Record {
	for i := 0; i < q.Keys; {
		r := oracle.Record{F: "dequeue", Key: "k" + strconv.Itoa(i), Node: "n1", Final: true}
		element, _ := q.Apply(r.F, r.Key, nil)
		add := func(kind oracle.Type, value any) {
			r.Index, r.Time, r.Type, r.Value = int64(len(records)), 1000*int64(len(records)), kind, JSON(value)
			records = append(records, r)
		}
		add(oracle.Invoke, nil)
		if add(oracle.Ok, element); element == nil {
			i++
		}
	}
	return records
}

// Queue is a valid history of eight queues: n operations, and then the drains.
func Queue(n int) []oracle.Record {
	q := &Queues{Keys: 8}
	return q.Drain(Record(Shape{Seed: 1, Ops: n, Clients: 20, Info: 0.05}, q))
}
