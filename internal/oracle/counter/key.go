package counter

import (
	"bytes"
	"cmp"
	"slices"
	"sort"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// mostCounted bounds a read, and all that is added to a key in either direction, so that no sum overflows.
const mostCounted = 1 << 60

// number is an add with its amount, or a read with what it returned.
type number struct {
	*history.Op
	n int64
}

// total is the sum of some adds: of those above 0, and of those below.
type total struct{ up, down int64 }

func (t total) plus(n int64) total { return total{t.up + max(n, 0), t.down + min(n, 0)} }

func (t total) sum() int64 { return t.up + t.down }

// key is one counter.
type key struct {
	ops []*history.Op
	// adds are those that did not fail, and reads those that succeeded, in the order of their invokes.
	adds, reads []number
	// acks are the adds that succeeded, in the order of their completions.
	acks []number
	// attempted and acknowledged hold the total of so many of adds and of acks, from none to all.
	attempted, acknowledged []total
}

func newKey(ops []*history.Op) (*key, error) {
	k := &key{ops: ops, adds: make([]number, 0, len(ops)), attempted: make([]total, 1, len(ops)+1)}
	for _, op := range ops {
		n, whole := integerOf(op.Value)
		switch {
		case op.F != "add" && op.F != "read":
			return nil, op.WrongModel("counter", "add and read")
		case op.Type == oracle.Fail, op.F == "read" && op.Type != oracle.Ok:
		case op.F == "read" && (whole || string(op.Value) == history.Null):
			k.reads = append(k.reads, number{op, n})
		case !whole:
			return nil, op.Errorf("the value of this %s is %s, and must be an integer within ±2^60",
				op.F, history.Brief(op.Value))
		default:
			all := k.attempted[len(k.adds)].plus(n)
			if max(all.up, -all.down) > mostCounted {
				return nil, op.Errorf("with this add, those%s come to more than 2^60", op.OnKey())
			}
			k.adds, k.attempted = append(k.adds, number{op, n}), append(k.attempted, all)
		}
	}
	k.acks = slices.DeleteFunc(slices.Clone(k.adds), func(add number) bool { return add.Type != oracle.Ok })
	slices.SortFunc(k.acks, byReturn)
	k.acknowledged = make([]total, len(k.acks)+1)
	for i, add := range k.acks {
		k.acknowledged[i+1] = k.acknowledged[i].plus(add.n)
	}
	return k, nil
}

func byReturn(a, b number) int { return cmp.Compare(a.Return, b.Return) }

// integerOf reads an integer, or a string that spells one.
func integerOf(value []byte) (n int64, ok bool) {
	digits, negative := bytes.CutPrefix(bytes.Trim(value, `"`), []byte("-"))
	for _, d := range digits {
		if d < '0' || d > '9' || n > mostCounted/10 {
			return 0, false
		}
		n = 10*n + int64(d-'0')
	}
	if n > mostCounted {
		return 0, false
	} else if negative {
		n = -n
	}
	return n, len(digits) > 0
}

// view is what a read can have seen: it holds the first few of a key's acks, and any of its first few adds.
type view struct{ acks, adds int }

// viewOf returns the view of a read that is up to date.
func (k *key) viewOf(read number) view {
	return view{
		acks: sort.Search(len(k.acks), func(i int) bool { return k.acks[i].Return > read.Invoke }),
		adds: sort.Search(len(k.adds), func(i int) bool { return k.adds[i].Invoke > read.Return }),
	}
}

// bounds returns the least and the most that a view can come to.
func (k *key) bounds(v view) (least, most int64) {
	return k.acknowledged[v.acks].up + k.attempted[v.adds].down, k.attempted[v.adds].up + k.acknowledged[v.acks].down
}

func (k *key) allows(v view, n int64) bool {
	least, most := k.bounds(v)
	return least <= n && n <= most
}

// lacked returns the first acknowledged add by which a read certainly lacks one, or nil.
func (k *key) lacked(v view, n int64) *history.Op {
	at := sort.Search(v.acks, func(i int) bool { return !k.allows(view{i + 1, v.adds}, n) })
	if at == v.acks {
		return nil
	}
	return k.acks[at].Op
}

// inDoubt lists the amounts of the adds that a view may or may not hold.
func (k *key) inDoubt(v view) (amounts []int64) {
	for _, add := range k.adds[:v.adds] {
		if v.acks == 0 || add.Deadline() > k.acks[v.acks-1].Return {
			amounts = append(amounts, add.n)
		}
	}
	return amounts
}
