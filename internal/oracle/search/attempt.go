package search

import (
	"hash/maphash"
	"slices"

	"github.com/anishathalye/porcupine"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// item is an operation as one attempt sees it.
type item struct {
	op int
	// optional: it may take effect at any time after its invoke, or never.
	optional bool
	trusted  bool
	// twin is the previous optional item that does just the same.
	twin *item
}

// point is porcupine's state. Two are equal if their values are: the rest says
// how the search came to it.
type point[S comparable] struct {
	value[S]
	by     *item
	before *point[S]
	// lastOptional is the latest point, this one included, reached by an optional item.
	lastOptional *point[S]
}

type value[S comparable] struct {
	state S
	// unseen: an optional item made this state, and nothing has used it yet.
	unseen bool
}

// outcome is what one run of porcupine found.
type outcome struct {
	status oracle.Status
	order  []int
	// frontier is the latest invoke that the search reached.
	frontier int64
	exceeded string
}

// run counts and prunes one run of porcupine, which calls it from one goroutine.
type run[S comparable] struct {
	outcome
	*solver[S]
	steps, points int64
	// last is where the order ended, and finished the state after that.
	last, finished *point[S]
}

// The memory that porcupine takes for an item, and for a point besides its set of items.
const (
	bytesPerItem  = 640
	bytesPerPoint = 256
)

var seed = maphash.MakeSeed()

// attempt asks porcupine for an order of the items, in at most steps steps.
func (s *solver[S]) attempt(from S, items []item, steps int64) outcome {
	n := int64(len(items))
	steps = min(steps, s.left.Steps)
	r := &run[S]{solver: s, steps: steps, finished: &point[S]{}}
	r.points = (s.left.Memory - n*bytesPerItem) / (n/7 + bytesPerPoint)
	if r.points <= 0 {
		return outcome{status: oracle.Limit, exceeded: "memory"}
	}
	linearizable := porcupine.CheckOperations(porcupine.Model{
		Init:  func() any { return &point[S]{value: value[S]{state: from}} },
		Step:  func(state, in, _ any) (bool, any) { return r.step(state.(*point[S]), in.(*item)) },
		Equal: func(a, b any) bool { return r.revisits(a.(*point[S]), b.(*point[S])) },
		Hash:  func(state any) uint64 { return maphash.Comparable(seed, state.(*point[S]).value) },
	}, s.operations(items))
	s.left.Steps -= steps - r.steps
	switch {
	case linearizable:
		r.status = oracle.OK
		for at := r.last; at.by != nil; at = at.before {
			r.order = append(r.order, at.by.op)
		}
		slices.Reverse(r.order)
	case r.exceeded != "":
		r.status = oracle.Limit
	default:
		r.status = oracle.Violation
	}
	return r.outcome
}

// operations gives porcupine the items and a nil one that follows all that must
// happen. Optional items that never took effect are placed after it.
func (s *solver[S]) operations(items []item) []porcupine.Operation {
	type effect struct {
		f, value string
		trusted  bool
	}
	twins := map[effect]*item{}
	all := make([]porcupine.Operation, 0, len(items)+1)
	for i := range items {
		it, op := &items[i], s.Ops[items[i].op]
		ret := op.Return
		if it.optional {
			e := effect{op.F, string(op.Value), it.trusted}
			ret, it.twin, twins[e] = history.Forever, twins[e], it
		}
		all = append(all, porcupine.Operation{Input: it, Call: op.Invoke, Return: ret})
	}
	return append(all, porcupine.Operation{Input: (*item)(nil), Call: history.Forever - 2, Return: history.Forever - 1})
}

// step refuses every order that uses an optional item to no purpose, or before
// its twin: if there is any order, there is one without those. Past a limit it
// refuses everything, which makes porcupine unwind.
func (r *run[S]) step(at *point[S], it *item) (bool, any) {
	switch {
	case at == r.finished:
		return true, at
	case it == nil:
		r.last = at
		return true, r.finished
	case r.exceeded != "":
		return false, nil
	case r.steps <= 0:
		r.exceeded = "steps"
		return false, nil
	case r.points <= 0:
		r.exceeded = "memory"
		return false, nil
	}
	r.steps--
	r.frontier = max(r.frontier, r.Ops[it.op].Invoke)
	if at.unseen && r.Overwrites(it.op, it.trusted) {
		return false, nil
	}
	state, ok := r.Step(at.state, it.op, it.trusted)
	if !ok || it.optional && (state == at.state || !at.took(it.twin)) {
		return false, nil
	}
	r.points--
	next := &point[S]{value[S]{state, it.optional}, it, at, at.lastOptional}
	if it.optional {
		next.lastOptional = next
	}
	return true, next
}

// took reports whether the way to p used an optional item. It is true of nil.
func (p *point[S]) took(it *item) bool {
	for at := p.lastOptional; it != nil && at != nil; at = at.before.lastOptional {
		if at.by == it {
			return true
		}
	}
	return it == nil
}

// revisits is porcupine's test of whether it has been here, and so keeps nothing new.
func (r *run[S]) revisits(a, b *point[S]) bool {
	if a.value != b.value {
		return false
	}
	r.points++
	return true
}
