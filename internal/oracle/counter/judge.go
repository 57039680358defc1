package counter

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/oracle/unmarked"
	"github.com/thesis/thesis/pkg/oracle"
)

// judge holds each read of a key to its bounds.
func (c *checker) judge(k *key) {
	if c.unknownAdds += int64(len(k.adds) - len(k.acks)); len(k.acks) > 0 {
		c.promise.Owe(k.ops[0].Key)
	}
	var last *closing
	for i, read := range k.reads {
		v, isLast := k.viewOf(read), i == len(k.reads)-1
		final := read.Final || c.lastIsFinal && isLast && !unmarked.MidRun(k.ops, read.Op)
		owesAll := !c.eventual || final && !c.promise.Early(read.Op)
		inBounds := c.bound(k, read, v, final, owesAll)
		var lacked *history.Op
		if final || isLast && !c.needsFinals {
			if last != nil && last.view == v && last.read.n != read.n {
				c.differing++
				c.firstDiffering = cmp.Or(c.firstDiffering, [2]*history.Op{last.read.Op, read.Op})
			}
			last = c.close(k, read, v, last)
			switch {
			case !inBounds || last.allows(read.n):
			case owesAll:
				c.found(ImpossibleSum, func() (string, *oracle.Witness) { return k.impossible(read, v) })
			case v.acks > 0:
				lacked = k.acks[v.acks-1].Op
			}
		}
		if c.promise.Covers(read.Op) && k.allows(view{0, v.adds}, read.n) {
			c.examine(read, cmp.Or(k.lacked(v, read.n), lacked))
		}
	}
	if !c.eventual {
		c.forward(k)
	}
	if c.cover(k, last); c.lastIsFinal && last != nil {
		c.doubt(k, last)
	}
}

// doubt withholds a PASS if a read that may be as final as the last is no sum.
func (c *checker) doubt(k *key, last *closing) {
	burst := unmarked.ClosingReads(k.ops)
	for _, read := range k.reads {
		if burst[read.Op] && c.open == nil && !c.close(k, read, k.viewOf(read), last).allows(read.n) {
			c.open = unmarked.Doubt(read.Op, fmt.Sprintf(
				"returned %d, which is not the sum of the acknowledged adds and any of the others", read.n))
		}
	}
}

// bound reports whether a read is within the bounds of one that is up to date.
func (c *checker) bound(k *key, read number, v view, final, owesAll bool) bool {
	c.reads++
	switch {
	case k.allows(v, read.n):
		return true
	case !k.allows(view{0, v.adds}, read.n) && c.eventual && !final:
		c.excess, c.firstExcess = c.excess+1, cmp.Or(c.firstExcess, read.Op)
	case !k.allows(view{0, v.adds}, read.n):
		c.found(Overcount, func() (string, *oracle.Witness) { return k.overcount(read, v) })
	case !owesAll:
		if c.stale++; c.firstStale == nil {
			c.firstStale = read.Op
		}
	case final:
		c.found(LostAdd, func() (string, *oracle.Witness) { return k.lacking(read, v, "final read") })
	default:
		c.found(StaleRead, func() (string, *oracle.Witness) { return k.lacking(read, v, "read") })
	}
	return false
}

func (c *checker) examine(read number, lacked *history.Op) {
	var amount []byte
	if lacked != nil {
		amount = lacked.Value
	}
	c.promise.Examine(read.Key, read.Op, lacked, amount)
}

// closing is a read that must be an exact sum: a final one or, where none need be, the last.
type closing struct {
	read number
	view
	// owed is what the acknowledged adds come to.
	owed int64
	// doubt holds what the others can come to. It is nil if that took too much work, and then their bounds stand in.
	doubt       *sums
	least, most int64
}

func (l *closing) allows(n int64) bool {
	return l.least <= n && n <= l.most && (l.doubt == nil || l.doubt.has(n-l.owed))
}

// close works out what a read may be, unless it has the same view as the one before it.
func (c *checker) close(k *key, read number, v view, before *closing) *closing {
	l := &closing{read: read, view: v, owed: k.acknowledged[v.acks].sum()}
	if l.least, l.most = k.bounds(v); before != nil && before.view == v {
		l.doubt = before.doubt
	} else if c.steps -= int64(v.adds); c.steps > 0 {
		l.doubt = sumsOf(k.inDoubt(v), &c.steps)
	}
	if l.doubt == nil && (read.Final || c.eventual) && c.open == nil {
		c.open = tooManySums(read)
	}
	return l
}

// forward finds a read that lacks what an earlier one had shown, on a key whose adds are never below 0. It must be no
// lower than that, and must count as much from the adds of unknown outcome, on top of all that were acknowledged.
func (c *checker) forward(k *key) {
	if k.attempted[len(k.adds)].down < 0 {
		return
	}
	// succeeded holds what those of the first so many adds that succeeded come to.
	succeeded := make([]int64, len(k.adds)+1)
	for i, add := range k.adds {
		if succeeded[i+1] = succeeded[i]; add.Type == oracle.Ok {
			succeeded[i+1] += add.n
		}
	}
	ended := slices.Clone(k.reads)
	slices.SortFunc(ended, byReturn)
	// Of the reads that have ended, highest returned the most, and boldest counted the most from unknown adds.
	var highest, boldest number
	for _, read := range k.reads {
		for ; ended[0].Return < read.Invoke; ended = ended[1:] {
			if e, v := ended[0], k.viewOf(ended[0]); k.allows(v, e.n) {
				highest, boldest = greater(highest, e), greater(boldest, number{e.Op, e.n - succeeded[v.adds]})
			}
		}
		switch owed := k.acknowledged[k.viewOf(read).acks].up; {
		case read.n < owed:
		case read.n < highest.n:
			c.found(BackwardRead, func() (string, *oracle.Witness) { return lower(highest, read) })
		case read.n < owed+boldest.n:
			c.found(BackwardRead, func() (string, *oracle.Witness) { return undone(boldest, read, owed) })
		}
	}
}

func greater(a, b number) number {
	if b.n > a.n {
		return b
	}
	return a
}
