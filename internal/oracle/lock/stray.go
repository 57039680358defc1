package lock

import (
	"container/heap"
	"slices"
	"sort"

	"github.com/thesis/thesis/internal/oracle/history"
)

// allowStrays ends each hold where a stray release may have, and reports whether there is any such release.
//
// A lock that gives no token may let anyone release it. A release then frees whoever holds the lock when it
// arrives, and is a stray if that may be another than it was meant for: because it was not the first for its
// hold, or because the hold may by then have been ended by its lease or by another stray.
//
// One pass in the order of the invokes is enough. Where strays free one holder after another, and at last
// some hold, one of them that arrives after that hold's invoke is an orphan or belongs to an earlier hold.
func (k *key) allowStrays() (found bool) {
	if !slices.ContainsFunc(k.holds, func(h *hold) bool { return h.token == nil }) {
		return false
	}
	strays, freed := byInvoke(slices.Clone(k.orphans)), k.freedBy()
	for _, h := range k.holds {
		for len(strays) > 0 && strays[0].Deadline() < h.Invoke {
			heap.Pop(&strays)
		}
		first := int64(history.Forever)
		if len(strays) > 0 {
			if first = strays[0].Invoke; first < h.until {
				h.until, h.stray, found = max(first, h.Invoke), strays[0], true
			}
		}
		if r := h.release; r != nil {
			by, at := freed(h)
			if first < by || k.lease > 0 && (by == history.Forever || by >= h.lapse || k.expired(h, at)) {
				heap.Push(&strays, r)
			}
		}
	}
	return found
}

// freedBy returns a function that gives the position and the time by which a released hold had certainly ended:
// when its release succeeded, or when an acquire that was invoked after its grant did.
func (k *key) freedBy() func(*hold) (position, at int64) {
	// soonest holds, for each hold, the first to be granted of it and those invoked after it.
	soonest := slices.Clone(k.holds)
	for i := len(soonest) - 2; i >= 0; i-- {
		if soonest[i+1].Return < soonest[i].Return {
			soonest[i] = soonest[i+1]
		}
	}
	return func(h *hold) (position, at int64) {
		next := sort.Search(len(k.holds), func(i int) bool { return k.holds[i].Invoke > h.Return })
		if next < len(soonest) && soonest[next].Return < h.release.Deadline() {
			return soonest[next].Return, soonest[next].End
		}
		return h.release.Deadline(), h.release.End
	}
}

// byInvoke is a heap of operations, with the first to be invoked on top.
type byInvoke []*history.Op

func (b byInvoke) Len() int           { return len(b) }
func (b byInvoke) Less(i, j int) bool { return b[i].Invoke < b[j].Invoke }
func (b byInvoke) Swap(i, j int)      { b[i], b[j] = b[j], b[i] }
func (b *byInvoke) Push(op any)       { *b = append(*b, op.(*history.Op)) }

func (b *byInvoke) Pop() any {
	last := (*b)[len(*b)-1]
	*b = (*b)[:len(*b)-1]
	return last
}
