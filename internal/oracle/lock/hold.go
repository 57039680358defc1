package lock

import (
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
	// release is the first for it that did not fail, or nil.
	release *history.Op
	// renews is the hold that its process still had, as the holder of a reentrant lock does, or nil.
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

// pair finds the holds. A release is for that of its own process, and for the latest that has its token.
func (k *key) pair() error {
	grants := 0
	for _, op := range k.ops {
		if op.F == acquire && op.Type == oracle.Ok {
			grants++
		}
	}
	slab, ofProcess, ofToken := make([]hold, grants), map[int64]*hold{}, map[string]*hold{}
	k.holds = make([]*hold, 0, grants)
	end := func(h *hold, op *history.Op) bool {
		if h == nil || h.release != nil {
			return false
		}
		h.release, h.until = op, min(h.until, op.Invoke)
		if ofProcess[h.Process] == h {
			delete(ofProcess, h.Process)
		}
		if ofToken[string(h.token)] == h {
			delete(ofToken, string(h.token))
		}
		return true
	}
	for _, op := range k.ops {
		switch {
		case op.F == release && op.Type == oracle.Fail:
		case op.F == release:
			named, _ := tokenOf(op.Value)
			own, other := ofProcess[op.Process], ofToken[string(named)]
			if endsOwn, endsOther := end(own, op), end(other, op); !endsOwn && !endsOther {
				k.orphans = append(k.orphans, op)
			}
		case op.F != acquire:
			return op.WrongModel("lock", "acquire and release")
		case op.Type == oracle.Ok:
			t, ok := tokenOf(op.Value)
			if !ok {
				return op.Errorf("an acquire returned %s, which is neither an integer token nor null",
					history.Brief(op.Value))
			}
			h := &slab[len(k.holds)]
			*h = hold{Op: op, token: t, renews: ofProcess[op.Process], until: history.Forever, lapse: history.Forever}
			if h.renews != nil {
				h.renews.until = op.Return
			}
			if k.holds, ofProcess[op.Process] = append(k.holds, h), h; t != nil {
				ofToken[string(t)] = h
			}
		}
	}
	return nil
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
