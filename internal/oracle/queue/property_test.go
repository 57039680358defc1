package queue_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/queue"
	"github.com/thesis/thesis/internal/oracle/sample"
	queueload "github.com/thesis/thesis/internal/workload/queue"
	"github.com/thesis/thesis/internal/workload/workloadtest"
	"github.com/thesis/thesis/pkg/oracle"
)

// eachGetsOne tries every way to give each of some operations a partner of its own.
func eachGetsOne(ops, partners []oracle.Op, fits func(op, partner oracle.Op) bool) bool {
	if len(ops) == 0 {
		return true
	}
	for i, partner := range partners {
		if fits(ops[0], partner) && eachGetsOne(ops[1:], slices.Delete(slices.Clone(partners), i, i+1), fits) {
			return true
		}
	}
	return false
}

func only(ops []oracle.Op, keep func(oracle.Op) bool) []oracle.Op {
	return slices.DeleteFunc(slices.Clone(ops), func(op oracle.Op) bool { return !keep(op) })
}

func isEmpty(op oracle.Op) bool {
	return op.F == "dequeue" && op.Type == oracle.Ok && string(op.Value) == "null"
}

// bruteForce lists the classes of a history of one key, whose final operations follow all others.
func bruteForce(ops []oracle.Op, delivery string) (classes []string) {
	enqueues := only(ops, func(op oracle.Op) bool { return op.F == "enqueue" && op.Type != oracle.Fail })
	takers := only(ops, func(op oracle.Op) bool { return op.F == "dequeue" && op.Type != oracle.Fail && !isEmpty(op) })
	feeds := func(out, in oracle.Op) bool { return string(in.Value) == string(out.Value) && in.Invoke < out.Return }
	isFed := func(out oracle.Op) bool { return eachGetsOne([]oracle.Op{out}, enqueues, feeds) }
	deliveries := only(takers, func(op oracle.Op) bool { return op.Type == oracle.Ok })
	if len(only(deliveries, isFed)) < len(deliveries) {
		classes = append(classes, queue.UnwrittenValue)
	}
	acknowledged := only(enqueues, func(op oracle.Op) bool { return op.Type == oracle.Ok })
	takes := func(in, out oracle.Op) bool { return out.Type == oracle.Info || feeds(out, in) }
	finals := only(ops, func(op oracle.Op) bool { return op.Final && op.Type == oracle.Ok })
	drained := len(finals) > 0 && isEmpty(finals[len(finals)-1])
	if delivery != atMostOnce && drained && !eachGetsOne(acknowledged, takers, takes) {
		classes = append(classes, queue.LostElement)
	}
	if delivery != atLeastOnce && !eachGetsOne(only(deliveries, isFed), enqueues, feeds) {
		classes = append(classes, queue.DuplicateDelivery)
	}
	return classes
}

// smallHistory is a correct queue's, with up to two answers or outcomes changed. In some, values repeat.
func smallHistory(seed uint64) (records []oracle.Record, changed bool) {
	q, rng := &sample.Queues{Keys: 1}, rand.New(rand.NewPCG(seed, 1))
	records = q.Drain(sample.Record(sample.Shape{Seed: seed, Ops: 9, Clients: 3, Info: 0.2}, q))
	values := []int{2, 99}[seed%2]
	for i, r := range records {
		if n := 0; json.Unmarshal(r.Value, &n) == nil && n > 0 {
			records[i].Value = sample.JSON(n % values)
		}
	}
	for range rng.IntN(3) {
		r := &records[rng.IntN(len(records))]
		for r.Type == oracle.Invoke {
			r = &records[rng.IntN(len(records))]
		}
		if changed = true; r.F == "dequeue" && rng.IntN(3) > 0 {
			r.Type, r.Value = oracle.Ok, sample.JSON([]any{nil, nil, 1, 2, 3}[rng.IntN(5)])
		} else {
			r.Type = []oracle.Type{oracle.Ok, oracle.Fail, oracle.Info}[rng.IntN(3)]
		}
	}
	return records, changed
}

func TestTheOracleAgreesWithBruteForce(t *testing.T) {
	dir, seen := t.TempDir(), map[string]int{}
	for seed := range sample.Rounds(1200) {
		records, changed := smallHistory(seed)
		ops, err := oracle.Pair(records)
		require.NoError(t, err)
		delivery := []string{atLeastOnce, exactlyOnce, atMostOnce}[seed%3]
		var got []string
		f := judgeWorld(t, dir, records, delivery)
		for _, a := range anomaliesOf(f) {
			got = append(got, a.Class)
			seen[a.Class]++
		}
		require.Equal(t, bruteForce(ops, delivery), got, "seed %d\n%s", seed, sample.Lines(records))
		require.True(t, changed || got == nil, "seed %d", seed)
		if got == nil {
			require.Error(t, queueload.Type.Checks(json.RawMessage(delivery)).Confirm(ops, ops), "seed %d", seed)
		}
		seen[string(f.Status)]++
	}
	require.Len(t, seen, 6, "every class and status is met: %v", seen)
}

// isLate tries every empty answer, in a history whose values are unique and whose times are 1 µs a record.
func isLate(ops []oracle.Op, within int64) bool {
	return slices.ContainsFunc(only(ops, isEmpty), func(empty oracle.Op) bool {
		overdue := only(ops, func(in oracle.Op) bool {
			out := slices.IndexFunc(ops, func(op oracle.Op) bool {
				return op.F == "dequeue" && op.Type == oracle.Ok && string(op.Value) == string(in.Value)
			})
			return in.F == "enqueue" && in.Type == oracle.Ok && empty.Start-in.End > within &&
				out >= 0 && ops[out].Invoke > empty.Return
		})
		unknown := only(ops, func(op oracle.Op) bool { return op.F == "dequeue" && op.Type == oracle.Info })
		return !eachGetsOne(overdue, unknown, func(_, out oracle.Op) bool { return out.Invoke < empty.Return })
	})
}

// shy is a queue that often says that it is empty when it is not.
type shy struct {
	*sample.Queues
	rng *rand.Rand
}

func (s shy) Apply(f, key string, value any) (any, bool) {
	if f == "dequeue" && s.rng.IntN(2) == 0 {
		return nil, true
	}
	return s.Queues.Apply(f, key, value)
}

func TestLatenessAgreesWithBruteForce(t *testing.T) {
	const within = 4000
	dir, seen := t.TempDir(), map[bool]int{}
	for seed := range sample.Rounds(400) {
		q := shy{&sample.Queues{Keys: 1}, rand.New(rand.NewPCG(seed, 1))}
		records := q.Drain(sample.Record(sample.Shape{Seed: seed, Ops: 16, Clients: 3, Info: 0.15}, q))
		ops, err := oracle.Pair(records)
		require.NoError(t, err)
		f := judgeWorld(t, dir, records, fmt.Sprintf(`{"within":"%dns"}`, within))
		require.Equal(t, isLate(ops, within), f.Class == queue.LateElement, "seed %d", seed)
		seen[f.Class == queue.LateElement]++
	}
	require.Len(t, seen, 2)
}

func TestTheOracleRejectsWhateverIsPlanted(t *testing.T) {
	dir := t.TempDir()
	for seed := range sample.Rounds(60) {
		q := &sample.Queues{Keys: 3}
		records := q.Drain(sample.Record(sample.Shape{Seed: seed, Ops: 40, Clients: 4, Info: 0.15}, q))
		delivery := []string{atLeastOnce, exactlyOnce, atMostOnce}[seed%3]
		says, ops := workloadtest.Plant(t, queueload.Type.Checks(json.RawMessage(delivery)), records)
		require.NotEmpty(t, says)
		for _, op := range ops {
			records[op.Return].Value = op.Value
		}
		require.Equal(t, oracle.Violation, judgeWorld(t, dir, records, delivery).Status, says)
	}
}
