package register

import (
	"bytes"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// value numbers the values of one key.
type value int32

const (
	none    value = -1
	initial value = 0
)

// act is what an operation does: a read needs a value, a write makes one, and a
// compare-and-set does both.
type act struct{ needs, makes value }

// key is the part of one register's history that can matter.
type key struct {
	ops    []*history.Op
	acts   []act
	values [][]byte
	// sorted holds the values in order, once an explanation has needed that.
	sorted [][]byte
	// writers and observers list, for each value, the operations that make and need it.
	writers, observers index
	failed             []*history.Op
	// refused holds those by the value that they would have written, once an explanation has needed that.
	refused map[string][]*history.Op
	visible func(source, op int) bool
}

func newKey(ops []*history.Op, first []byte) (*key, error) {
	k := &key{ops: make([]*history.Op, 0, len(ops)), acts: make([]act, 0, len(ops))}
	numbers := history.NewNumbering(len(ops) / 2)
	number := func(text []byte) value {
		if text == nil {
			return none
		}
		return value(numbers.Of(text))
	}
	number(first)
	for _, op := range ops {
		needs, makes, err := parse(op)
		switch {
		case err != nil:
			return nil, err
		case op.Type == oracle.Fail && makes != nil:
			k.failed = append(k.failed, op)
		case op.Type == oracle.Ok, op.Type == oracle.Info && makes != nil:
			k.ops, k.acts = append(k.ops, op), append(k.acts, act{number(needs), number(makes)})
		}
	}
	k.values = numbers.Values
	k.dropUnobserved()
	k.writers = k.indexBy(func(a act) value { return a.makes })
	k.observers = k.indexBy(func(a act) value { return a.needs })
	return k, nil
}

func parse(op *history.Op) (needs, makes []byte, err error) {
	switch op.F {
	case "read":
		return op.Value, nil, nil
	case "write":
		return nil, op.Value, nil
	case "cas":
		needs, makes, ok := history.Pair(op.Value)
		if !ok {
			return nil, nil, op.Errorf("the value of a cas is [old new], not %s", history.Brief(op.Value))
		}
		return needs, makes, nil
	}
	return nil, nil, op.WrongModel("register", "read, write and cas")
}

// dropUnobserved leaves out each info operation whose value nothing that is kept
// could have seen. It may as well never have happened.
func (k *key) dropUnobserved() {
	writers := k.indexBy(func(a act) value { return a.makes })
	keep := make([]bool, len(k.ops))
	seenUntil := make([]int64, len(k.values))
	for i, op := range k.ops {
		if keep[i] = op.Type == oracle.Ok; keep[i] && k.acts[i].needs != none {
			seenUntil[k.acts[i].needs] = max(seenUntil[k.acts[i].needs], op.Return)
		}
	}
	for v := range k.values {
		for work := []value{value(v)}; len(work) > 0; {
			seen := work[len(work)-1]
			work = work[:len(work)-1]
			ws := writers.of(seen)
			for _, w := range ws {
				// A sole writer is kept even if it came too late, to show that it did.
				if keep[w] || seenUntil[seen] == 0 || len(ws) > 1 && k.ops[w].Invoke > seenUntil[seen] {
					continue
				}
				keep[w] = true
				if old := k.acts[w].needs; old != none && seenUntil[old] != history.Forever {
					seenUntil[old], work = history.Forever, append(work, old)
				}
			}
		}
	}
	n := 0
	for i := range keep {
		if keep[i] {
			k.ops[n], k.acts[n] = k.ops[i], k.acts[i]
			n++
		}
	}
	k.ops, k.acts = k.ops[:n], k.acts[:n]
}

// unique reports whether every value comes about in at most one way.
func (k *key) unique() bool {
	for v := range k.values {
		if n := len(k.writers.of(value(v))); n > 1 || n == 1 && value(v) == initial {
			return false
		}
	}
	return true
}

// index lists operations by value, each list in order of invocation.
type index struct{ starts, ops []int32 }

func (x index) of(v value) []int32 { return x.ops[x.starts[v]:x.starts[v+1]] }

func (k *key) indexBy(field func(act) value) index {
	starts := make([]int32, len(k.values)+2)
	for _, a := range k.acts {
		if v := field(a); v != none {
			starts[v+2]++
		}
	}
	for v := 1; v < len(starts); v++ {
		starts[v] += starts[v-1]
	}
	ops := make([]int32, starts[len(starts)-1])
	for i, a := range k.acts {
		if v := field(a); v != none {
			ops[starts[v+1]] = int32(i)
			starts[v+1]++
		}
	}
	return index{starts, ops}
}

// refusedBefore lists the failed operations that began in time to write what another saw.
func (k *key) refusedBefore(op int) []*history.Op {
	if k.refused == nil {
		k.refused = map[string][]*history.Op{}
		for _, failed := range k.failed {
			_, makes, _ := parse(failed) // it was parsed before
			k.refused[string(makes)] = append(k.refused[string(makes)], failed)
		}
	}
	all := k.refused[string(k.values[k.acts[op].needs])]
	return all[:sort.Search(len(all), func(i int) bool { return all[i].Invoke > k.ops[op].Deadline() })]
}

// after is the first operation to begin after a position, or the number of operations.
func (k *key) after(position int64) int {
	return sort.Search(len(k.ops), func(i int) bool { return k.ops[i].Invoke > position })
}

// mayBeFirst reports whether an operation may have seen the register's first value:
// nothing that ended before it began had left another there.
func (k *key) mayBeFirst(op int) bool {
	for earlier := range op {
		if k.ops[earlier].Deadline() < k.ops[op].Invoke && k.leaves(earlier) != k.acts[op].needs {
			return false
		}
	}
	return true
}

// suggestInitial is the step that gives the flag which would explain what an operation saw.
func (k *key) suggestInitial(op int) oracle.Step {
	seen := k.text(k.acts[op].needs)
	word := seen
	if strings.ContainsAny(seen, `"[{`) {
		word = "'" + strings.ReplaceAll(seen, "'", `'\''`) + "'"
	}
	return history.Say("If the register began as %s, say so with --initial %s.", seen, word)
}

// text spells a value. One that must be shortened is shown where it parts from the one most like it.
func (k *key) text(v value) string {
	whole := k.values[v]
	if history.Brief(whole) == string(whole) {
		return string(whole)
	}
	return history.Beside(whole, k.likest(v))
}

// likest returns the other value that begins most as one does, or nil.
func (k *key) likest(v value) (other []byte) {
	if k.sorted == nil {
		k.sorted = slices.SortedFunc(slices.Values(k.values), bytes.Compare)
	}
	whole := k.values[v]
	at, _ := slices.BinarySearchFunc(k.sorted, whole, bytes.Compare)
	if at > 0 {
		other = k.sorted[at-1]
	}
	if at+1 < len(k.sorted) && history.Shared(whole, k.sorted[at+1]) > history.Shared(whole, other) {
		other = k.sorted[at+1]
	}
	return other
}

// name describes an operation within a sentence.
func (k *key) name(op int) string {
	switch a, at := k.acts[op], k.ops[op].Invoke; {
	case a.makes == none:
		return fmt.Sprintf("read of %s (#%d)", k.text(a.needs), at)
	case a.needs == none:
		return fmt.Sprintf("write of %s (#%d)", k.text(a.makes), at)
	default:
		return fmt.Sprintf("cas from %s to %s (#%d)", k.text(a.needs), k.text(a.makes), at)
	}
}

// precedes is the step that one operation ended before another began.
func (k *key) precedes(a, b int) oracle.Step {
	return history.Order(k.ops[a], k.ops[b], "rt", "The %s finished before the %s began.", k.name(a), k.name(b))
}
