package register

import (
	"slices"
	"sort"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/oracle/search"
	"github.com/thesis/thesis/pkg/oracle"
)

func (k *key) problem() search.Problem[value] {
	k.visible = search.Visible(k.ops, func(op int) bool { return k.acts[op].makes != none })
	return search.Problem[value]{Model: k, Init: initial, Ops: k.ops, Suspects: k.sourceless()}
}

// sourceless finds the first operation that no write can explain, which a search
// might never reach. If it saw the initial value, a write that preceded it comes too.
func (k *key) sourceless() []int {
	lastToEnd, firstToEnd := k.writersByEnd()
	for op, a := range k.acts {
		if a.needs == none || k.ops[op].Type != oracle.Ok {
			continue
		}
		writers := k.writersBefore(op)
		switch n := len(writers); {
		case n > 0 && (int(lastToEnd[writers[n-1]]) == op || k.visible(int(lastToEnd[writers[n-1]]), op)):
		case a.needs != initial:
			return []int{op}
		case firstToEnd >= 0 && k.ops[firstToEnd].Deadline() < k.ops[op].Invoke:
			return []int{firstToEnd, op}
		}
	}
	return nil
}

// writersByEnd finds, for each writer, the last to end among it and the earlier ones of its value.
// It also finds the first of all to end, or -1.
func (k *key) writersByEnd() (lastToEnd []int32, firstToEnd int) {
	lastToEnd, firstToEnd = make([]int32, len(k.ops)), -1
	for v := range k.values {
		last := int32(-1)
		for _, w := range k.writers.of(value(v)) {
			end := k.ops[w].Deadline()
			if last < 0 || end > k.ops[last].Deadline() {
				last = w
			}
			if lastToEnd[w] = last; firstToEnd < 0 || end < k.ops[firstToEnd].Deadline() {
				firstToEnd = int(w)
			}
		}
	}
	return lastToEnd, firstToEnd
}

// writersBefore lists the operations that began in time to write what another saw.
func (k *key) writersBefore(op int) []int32 {
	writers, end := k.writers.of(k.acts[op].needs), k.ops[op].Deadline()
	return writers[:sort.Search(len(writers), func(i int) bool { return k.ops[writers[i]].Invoke > end })]
}

// Step implements search.Model.
func (k *key) Step(state value, op int, trusted bool) (value, bool) {
	return k.leaves(op), k.Overwrites(op, trusted) || k.acts[op].needs == state
}

// Overwrites implements search.Model.
func (k *key) Overwrites(op int, trusted bool) bool { return trusted || k.acts[op].needs == none }

// Sources implements search.Model.
func (k *key) Sources(op int) []int {
	if k.acts[op].needs == none {
		return nil
	}
	var sources []int
	for _, w := range k.writers.of(k.acts[op].needs) {
		if k.visible(int(w), op) {
			sources = append(sources, int(w))
		}
	}
	return sources
}

// searched explains a violation that the search found. Its culprit is the last
// operation of the core to have seen a value.
func (k *key) searched(r search.Result) *anomaly {
	culprit := r.Core[slices.IndexFunc(r.Core, func(op int) bool { return k.acts[op].needs != none })]
	for _, op := range r.Ending {
		if k.acts[op].needs != none {
			culprit = op
		}
	}
	seen := k.acts[culprit].needs
	if seen != initial && !slices.ContainsFunc(k.writers.of(seen), func(w int32) bool {
		return int(w) != culprit && k.ops[w].Invoke < k.ops[culprit].Return
	}) {
		return k.neverWritten(culprit)
	}
	// A value that was surely replaced has no source. Show what last wrote it, and what replaced it.
	if len(k.Sources(culprit)) == 0 {
		if old, newer := k.replacement(culprit); newer >= 0 {
			return k.replaced(culprit, old, newer)
		}
	}
	others, omitted := r.Shown()
	a := k.newAnomaly(k.lateClass(culprit), culprit, others,
		history.Say("No order that agrees with real time lets the %s and the others each see the value that it did.", k.name(culprit)),
		history.Say("Every write that they could have seen was tried, and an info operation can take effect only once."))
	a.rest, a.omitted = r.Core, omitted
	return a
}

// replacement finds the last writer of the value that op saw, or -1 for the
// initial value, and a writer that lies wholly between the two, or -1.
func (k *key) replacement(op int) (old, newer int) {
	old, after := -1, int64(-1)
	for _, w := range k.writers.of(k.acts[op].needs) {
		if end := k.ops[w].Deadline(); end < k.ops[op].Invoke && end > after {
			old, after = int(w), end
		}
	}
	for w := op - 1; w > old; w-- {
		if k.acts[w].makes != none && k.ops[w].Invoke > after && k.ops[w].Deadline() < k.ops[op].Invoke {
			return old, w
		}
	}
	return old, -1
}
