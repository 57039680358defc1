package sample

import (
	"math/rand/v2"
	"slices"
	"strconv"
)

// Register is one register. Half of its operations are reads.
type Register struct {
	// Values, if not 0, is how many values there are to write. Otherwise each is new.
	Values  int
	written int
	state   any
}

// Ask implements System.
func (r *Register) Ask(rng *rand.Rand) (f, key string, value any) {
	r.written++
	old, next := r.state, r.written
	if r.Values > 0 {
		old, next = rng.IntN(r.Values), rng.IntN(r.Values)
	}
	switch rng.IntN(6) {
	case 0, 1:
		return "write", "k0", next
	case 2:
		return "cas", "k0", []any{old, next}
	}
	return "read", "k0", nil
}

// Apply implements System.
func (r *Register) Apply(f, _ string, value any) (any, bool) {
	switch f {
	case "read":
		return r.state, true
	case "write":
		r.state = value
	default:
		if value.([]any)[0] != r.state {
			return nil, false
		}
		r.state = value.([]any)[1]
	}
	return value, true
}

// Lists is a strictly serializable store of lists. A key is given up when it is full.
type Lists struct {
	// Keys are in use at a time, and each takes Length appends.
	Keys, Length int
	keys, counts []int
	next         int
	state        map[string][]int
}

// Ask implements System.
func (l *Lists) Ask(rng *rand.Rand) (f, key string, value any) {
	for ; len(l.keys) < l.Keys; l.next++ {
		l.keys, l.counts = append(l.keys, l.next), append(l.counts, 0)
	}
	var txn [][3]any
	for range 1 + rng.IntN(4) {
		i := rng.IntN(l.Keys)
		name := "k" + strconv.Itoa(l.keys[i])
		if rng.IntN(2) == 0 {
			txn = append(txn, [3]any{"r", name, nil})
			continue
		}
		l.counts[i]++
		txn = append(txn, [3]any{"append", name, l.counts[i]})
		if l.counts[i] == l.Length {
			l.keys[i], l.counts[i] = l.next, 0
			l.next++
		}
	}
	return "txn", "", txn
}

// Apply implements System.
func (l *Lists) Apply(_, _ string, value any) (any, bool) {
	if l.state == nil {
		l.state = map[string][]int{}
	}
	txn := slices.Clone(value.([][3]any))
	for i, step := range txn {
		if key := step[1].(string); step[0] == "r" {
			txn[i][2] = l.state[key]
		} else {
			l.state[key] = append(l.state[key], step[2].(int))
		}
	}
	return txn, true
}
