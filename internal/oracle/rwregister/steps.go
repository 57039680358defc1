package rwregister

import (
	"iter"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// step is a write, or a read of a transaction that succeeded.
type step struct {
	value  []byte
	txn    int32
	writes bool
	// next is the index of the next step on its key, or 0.
	next int32
}

// parse names the keys, and yields the steps on each in the order of the transactions. It reuses their slice.
func (c *checker) parse() (iter.Seq2[int32, []step], error) {
	type ends struct{ first, last int32 }
	var onKey []ends
	names, size := history.NewNumbering(0), 0
	for _, op := range c.txns {
		size += len(op.Value)
	}
	steps := make([]step, 0, size/len(`["r","key",1],`))
	for i, op := range c.txns {
		if op.F != "txn" && op.F != "" {
			return nil, op.WrongModel("rw-register", "txn")
		} else if !history.IsList(op.Value) {
			return nil, op.Errorf("a transaction is a list of steps, not %s", history.Brief(op.Value))
		}
		for text := range history.Elements(op.Value) {
			var parts [3][]byte
			whole, f := history.Unpack(text, parts[:]), string(parts[0])
			writes := f == `"w"` || f == `":w"` || f == `"write"`
			if !whole || !writes && f != `"r"` && f != `":r"` && f != `"read"` {
				return nil, op.Errorf("a step of a transaction is [w key value] or [r key value], not %s",
					history.Brief(text))
			} else if !writes && op.Type != oracle.Ok {
				continue
			}
			if key, at := names.Of(parts[1]), int32(len(steps)); key == len(onKey) {
				onKey = append(onKey, ends{at, at})
			} else {
				steps[onKey[key].last].next, onKey[key].last = at, at
			}
			steps = append(steps, step{value: parts[2], txn: int32(i), writes: writes})
		}
	}
	if c.keys = names.Values; !c.partial {
		c.initial = initialOf(steps)
	}
	c.versions, c.reads = make([]version, 0, len(onKey)+len(steps)/2), make([]read, 0, len(steps)/2)
	return func(yield func(int32, []step) bool) {
		var group []step
		for key, e := range onKey {
			group = append(group[:0], steps[e.first])
			for at := steps[e.first].next; at != 0; at = steps[at].next {
				group = append(group, steps[at])
			}
			if !yield(int32(key), group) {
				return
			}
		}
	}, nil
}

// initialOf is null or, for a store that answers 0 in its place, that. Maelstrom passes such a store.
func initialOf(steps []step) []byte {
	initial := history.Null
	for _, s := range steps {
		if zero := string(s.value) == "0"; zero && !s.writes {
			initial = "0"
		} else if zero || string(s.value) == history.Null {
			return []byte(history.Null)
		}
	}
	return []byte(initial)
}
