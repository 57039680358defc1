package lock

import (
	"bytes"
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// hold is a successful acquire, and what became of it.
type hold struct {
	*history.Op
	token token
	// release is the first for it that did not fail, and refused the first before that which did. Either may be nil.
	release, refused *history.Op
	// disowned says that its process failed to release it, and prolonged that an unknown acquire may have renewed it.
	disowned, prolonged bool
	// renews is the hold of its process that it takes the place of, or nil.
	renews *hold
	// until is the first position at which it may have ended. It is certain from its Return up to there, if at all.
	until int64
	// lapse is the first position at which a grant shows that its lease may have run out.
	lapse int64
	// stray is a release that was not for it, and yet may have ended it, or nil.
	stray *history.Op
}

// key is one lock.
type key struct {
	ops   []*history.Op
	lease time.Duration
	// holds are in the order of their invokes, and granted in that of their completions.
	holds, granted []*hold
	// orphans are the releases that did not fail, and were not the first for any hold.
	orphans []*history.Op
}

func newKey(ops []*history.Op, lease time.Duration) (*key, error) {
	k := &key{ops: ops, lease: lease}
	if err := k.pair(); err != nil {
		return nil, err
	}
	k.granted = slices.Clone(k.holds)
	slices.SortFunc(k.granted, func(a, b *hold) int { return cmp.Compare(a.Return, b.Return) })
	if lease > 0 {
		k.endLeases()
	}
	return k, nil
}

// pair finds the holds. A release is for the latest that has its token and, unless that is another
// token than its own process holds, for the latest of that process.
func (k *key) pair() error {
	grants := 0
	for _, op := range k.ops {
		if op.F == acquire && op.Type == oracle.Ok {
			grants++
		}
	}
	slab, ofProcess, ofToken := make([]hold, grants), map[int64]*hold{}, map[string]*hold{}
	k.holds = make([]*hold, 0, grants)
	for _, op := range k.ops {
		own := ofProcess[op.Process]
		if own != nil && own.release != nil {
			own = nil
		}
		switch {
		case op.F == release:
			named, _ := tokenOf(op.Value)
			other := ofToken[string(named)]
			if own != nil && other != nil && !bytes.Equal(own.token, named) {
				own = nil
			}
			if endsOwn, endsOther := own.end(op), other.end(op); !endsOwn && !endsOther && op.Type != oracle.Fail {
				k.orphans = append(k.orphans, op)
			}
		case op.F != acquire:
			return op.WrongModel("lock", "acquire and release")
		case op.Type == oracle.Info && own != nil:
			own.prolonged = true
		case op.Type == oracle.Ok:
			t, ok := tokenOf(op.Value)
			if !ok {
				return op.Errorf("an acquire returned %s, which is neither an integer token nor null",
					history.Brief(op.Value))
			}
			h := &slab[len(k.holds)]
			*h = hold{Op: op, token: t, until: history.Forever, lapse: history.Forever}
			if own != nil && k.isRenewal(own, h) {
				h.renews, own.until = own, op.Return
			}
			if k.holds, ofProcess[op.Process] = append(k.holds, h), h; t != nil {
				ofToken[string(t)] = h
			}
		}
	}
	return nil
}

// end takes a release that is for a hold, if there is one, and reports whether it is the first that did not fail.
func (h *hold) end(op *history.Op) bool {
	switch {
	case h == nil || h.release != nil:
		return false
	case op.Type == oracle.Fail:
		h.refused, h.disowned = cmp.Or(h.refused, op), h.disowned || op.Process == h.Process
		return false
	}
	h.release, h.until = op, min(h.until, op.Invoke)
	return true
}

// isRenewal reports whether a correct lock may give a process a second hold while it has the first: one that knows
// its holders by their connections, after a release that failed, or a reentrant one, with the same token.
func (k *key) isRenewal(first, second *hold) bool {
	lapsed := k.lease > 0 && time.Duration(second.Start-first.End) >= k.lease && !first.prolonged
	return first.disowned || first.token != nil && bytes.Equal(first.token, second.token) && !lapsed
}

// endLeases ends each hold at the first grant that was not complete within its lease. Where
// times are a little out of order, a grant is taken to be as late as any above it.
func (k *key) endLeases() {
	ends := make([]int64, len(k.granted))
	for i, h := range k.granted {
		if ends[i] = h.End; i > 0 {
			ends[i] = max(h.End, ends[i-1])
		}
	}
	for _, h := range k.holds {
		if at := sort.Search(len(ends), func(i int) bool { return k.expired(h, ends[i]) }); at < len(ends) {
			h.lapse = k.granted[at].Return
			h.until = max(h.Invoke, min(h.until, h.lapse))
		}
	}
}

// expired reports whether a hold's lease may have run out at a time.
func (k *key) expired(h *hold, at int64) bool {
	return k.lease > 0 && time.Duration(at-h.Start) >= k.lease
}

// grantedBefore counts the grants that completed before a position.
func (k *key) grantedBefore(position int64) int {
	return sort.Search(len(k.granted), func(i int) bool { return k.granted[i].Return >= position })
}

// overlap finds the earliest two holds of which neither can have ended before the other was granted.
func (k *key) overlap() (first, second *hold) {
	// longest holds, for each number of grants, the one among so many that is the last to end.
	longest := make([]*hold, 1, len(k.granted)+1)
	for i, h := range k.granted {
		before := i
		if h.until < h.Return {
			before = k.grantedBefore(h.until)
		}
		if other := longest[before]; other != nil && other.until > h.Return {
			return other, h
		}
		if last := longest[i]; last != nil && last.until >= h.until {
			h = last
		}
		longest = append(longest, h)
	}
	return nil, nil
}
