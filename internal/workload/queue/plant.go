package queue

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

type planter func(workload.Ops, *prng.Stream) workload.Planted

// plant breaks the promise that delivery makes or, where the history has no place for that, one that every queue makes.
func (r rules) plant(ops workload.Ops, rng *prng.Stream) (planted workload.Planted) {
	var planters []planter
	if r.forbidsLosses {
		planters = append(planters, plantLoss)
	}
	if r.forbidsDuplicates {
		planters = slices.Insert(planters, rng.IntN(len(planters)+1), plantDuplicate)
	}
	for _, plant := range append(planters, plantStranger) {
		if planted = plant(ops, rng); planted.Says != "" {
			break
		}
	}
	return planted
}

// plantLoss empties each answer that has one element, of a key that was drained and has no unknown dequeue.
func plantLoss(ops workload.Ops, rng *prng.Stream) workload.Planted {
	type site struct {
		enqueues workload.Choice[oracle.Op]
		// last is the latest final answer.
		last    oracle.Op
		doubted bool
	}
	sites := map[string]site{}
	ops(func(op oracle.Op) {
		s := sites[op.Key]
		if isAcknowledged(op) {
			s.enqueues.Offer(rng, op)
		} else if op.Final {
			s.last = op
		}
		s.doubted = s.doubted || mayHaveTaken(op)
		sites[op.Key] = s
	})
	var choice workload.Choice[oracle.Op]
	for _, key := range slices.Sorted(maps.Keys(sites)) {
		if s := sites[key]; !s.doubted && s.enqueues.Offered > 0 && foundEmpty(s.last) {
			choice.Offer(rng, s.enqueues.Chosen)
		}
	}
	if choice.Offered == 0 {
		return workload.Planted{}
	}
	lost, values := choice.Chosen, map[int64]json.RawMessage{}
	ops(func(op oracle.Op) {
		if op.F == Dequeue.F && op.Key == lost.Key && string(op.Value) == string(lost.Value) {
			values[op.Return] = json.RawMessage("null")
		}
	})
	says := fmt.Sprintf("the acknowledged element %s never comes out of %s", lost.Value, lost.Key)
	return workload.Planted{Says: says, Values: values}
}

// plantDuplicate has a dequeue return what another had just returned.
func plantDuplicate(ops workload.Ops, rng *prng.Stream) workload.Planted {
	var choice workload.Choice[oracle.Op]
	latest := map[string]json.RawMessage{}
	ops(func(op oracle.Op) {
		if op.F != Dequeue.F || op.Type != oracle.Ok {
			return
		}
		before := latest[op.Key]
		if latest[op.Key] = op.Value; !isNull(before) {
			op.Value = before
			choice.Offer(rng, op)
		}
	})
	if choice.Offered == 0 {
		return workload.Planted{}
	}
	again := choice.Chosen
	says := fmt.Sprintf("the element %s comes out of %s twice", again.Value, again.Key)
	return workload.Planted{Says: says, Values: map[int64]json.RawMessage{again.Return: again.Value}}
}

// plantStranger has a dequeue return 0, which no client enqueues.
func plantStranger(ops workload.Ops, rng *prng.Stream) workload.Planted {
	var choice workload.Choice[oracle.Op]
	ops(func(op oracle.Op) {
		if op.F == Dequeue.F && op.Type == oracle.Ok {
			choice.Offer(rng, op)
		}
	})
	if choice.Offered == 0 {
		return workload.Planted{}
	}
	says := fmt.Sprintf("a dequeue of %s returns 0, which nobody enqueued", choice.Chosen.Key)
	return workload.Planted{Says: says, Values: map[int64]json.RawMessage{choice.Chosen.Return: json.RawMessage("0")}}
}
