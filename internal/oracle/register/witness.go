package register

import (
	"maps"
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// staleRead finds the first read of a value whose writer ended before another
// began, which itself ended before the read began. No anomaly is easier to follow.
func (k *key) staleRead() *anomaly {
	// soonest[i] is the writer, among the operations from i on, that ended first.
	soonest := make([]int32, len(k.ops)+1)
	soonest[len(k.ops)] = -1
	for i := len(k.ops) - 1; i >= 0; i-- {
		soonest[i] = soonest[i+1]
		if k.acts[i].makes != none && (soonest[i] < 0 || k.ops[i].Deadline() < k.ops[soonest[i]].Deadline()) {
			soonest[i] = int32(i)
		}
	}
	for read, a := range k.acts {
		if a.makes != none {
			continue
		}
		old, from := -1, 0
		if a.needs != initial {
			old = int(k.writers.of(a.needs)[0])
			from = k.after(k.ops[old].Deadline())
		}
		if newer := int(soonest[from]); newer >= 0 && k.ops[newer].Deadline() < k.ops[read].Invoke {
			return k.replaced(read, old, newer)
		}
	}
	return nil
}

// replaced explains that op saw the value of old, or the initial value if that is
// -1, although newer lay between them.
func (k *key) replaced(op, old, newer int) *anomaly {
	others := []int{newer}
	steps := []oracle.Step{k.precedes(newer, op),
		history.Say("So %s had been replaced, and nothing wrote it again in time.", k.text(k.acts[op].needs))}
	if old >= 0 {
		others, steps = append(others, old), slices.Insert(steps, 0, k.precedes(old, newer))
	}
	return k.newAnomaly(k.lateClass(op), op, others, steps...)
}

// closure adds to core whatever may have written each value seen, and something
// that saw the value of each info operation. Only then does it prove anything
// that the operations have no linearization. It gives up past most operations.
func (k *key) closure(core []int, most int) (ops []int, complete bool) {
	in := map[int]bool{}
	var all []int
	add := func(op int) {
		if !in[op] {
			in[op], all = true, append(all, op)
		}
	}
	for _, op := range core {
		add(op)
	}
	unique := k.unique()
	for i := 0; i < len(all); i++ {
		if len(all) > most {
			return nil, false
		}
		switch op := all[i]; {
		case k.acts[op].needs == none:
		case unique:
			for _, w := range k.writers.of(k.acts[op].needs) {
				if k.ops[w].Invoke < k.ops[op].Deadline() {
					add(int(w))
				}
			}
		default:
			for _, w := range k.Sources(op) {
				add(w)
			}
		}
		// The writer of a value is there for its observer; one of the core may lack any.
		if op := all[i]; unique && k.ops[op].Type != oracle.Ok {
			if seen := k.observers.of(k.acts[op].makes); !slices.ContainsFunc(seen, func(o int32) bool { return in[int(o)] && k.ops[o].Type == oracle.Ok }) {
				add(k.bestObserver(seen, in))
			}
		}
	}
	return slices.Sorted(maps.Keys(in)), true
}

// bestObserver prefers an ok operation, which needs no observer of its own, and
// then one that is not yet in the witness.
func (k *key) bestObserver(observers []int32, in map[int]bool) int {
	best := int(observers[0])
	for _, op := range observers {
		if k.ops[op].Type == oracle.Ok {
			return int(op)
		}
		if !in[int(op)] {
			best = int(op)
		}
	}
	return best
}
