package register

import (
	"cmp"
	"hash/maphash"
	"math"
	"slices"
	"sort"

	"github.com/thesis/thesis/pkg/oracle"
)

// Any part of a good history looks bad without the writes that it saw. So the search
// orders only some ok operations, the cited ones, and may spend any other write of the
// key, once, to give one of them its value. Every linearization of the whole history is
// then an order that it can find, so if it finds none there is none.

// The work that a search may do, and what a point costs of it: looking at a write costs 1.
const (
	mostSteps     = 200_000_000
	stepsPerPoint = 400
)

type search struct {
	*keyHistory
	// cited is in order of invocation.
	cited []citedOp
	// spares holds, by value, the other writes that may be of use.
	spares map[string][]spare
	// taken marks the operations that have been placed or spent.
	taken []bool
	seen  map[point]bool
	steps int
}

type citedOp struct {
	op int
	effect
	// hiddenBefore is the latest invoke of a write that ended before this began. It cannot
	// have seen a write that ended before that.
	hiddenBefore int64
}

type spare struct {
	op int
	// needs is set only for a compare-and-set of unknown outcome: one that succeeded is trusted.
	needs string
}

// point is how far a search has come.
type point struct {
	value string
	// taken is a hash of the set of operations, and next the first cited one that is not in it.
	taken uint64
	next  int
	// now is a position that has passed.
	now int64
}

func newSearch(h *keyHistory, ops []int) *search {
	s := &search{
		keyHistory: h, spares: map[string][]spare{}, taken: make([]bool, len(h.all)),
		seen: map[point]bool{}, steps: mostSteps,
	}
	for _, op := range ops {
		if h.all[op].Type == oracle.Ok {
			s.cited = append(s.cited, citedOp{op: op, effect: effectOf(h.all[op]), hiddenBefore: -1})
		}
	}
	slices.SortFunc(s.cited, func(a, b citedOp) int { return a.op - b.op })
	for _, w := range h.writers {
		op := int(uint32(w))
		after := sort.Search(len(s.cited), func(i int) bool { return h.all[s.cited[i].op].Invoke > h.deadline(op) })
		if after < len(s.cited) {
			s.cited[after].hiddenBefore = max(s.cited[after].hiddenBefore, h.all[op].Invoke)
		}
	}
	for i := 1; i < len(s.cited); i++ {
		s.cited[i].hiddenBefore = max(s.cited[i].hiddenBefore, s.cited[i-1].hiddenBefore)
	}
	return s
}

// finishes reports whether the cited operations that are left have an order. Out of steps, it says yes.
func (s *search) finishes(at point) bool {
	for at.next < len(s.cited) && s.taken[s.cited[at.next].op] {
		at.next++
	}
	if at.next == len(s.cited) || s.steps < 0 {
		return true
	} else if s.seen[at] {
		return false
	}
	s.seen[at], s.steps = true, s.steps-stepsPerPoint
	// Only what began before any of the rest ended can come next.
	open, firstEnd := s.cited[at.next:], int64(math.MaxInt64)
	for i, c := range open {
		if s.steps--; s.all[c.op].Invoke > firstEnd {
			open = open[:i]
			break
		} else if s.taken[c.op] {
			continue
		} else if c.leaves == "" && c.needs == at.value {
			// A read that fits now can be no better placed later.
			return s.taking(c.op, at, s.finishes)
		}
		firstEnd = min(firstEnd, s.all[c.op].Return)
	}
	for _, c := range open {
		place := func(at point) bool {
			at.value, at.now = cmp.Or(c.leaves, c.needs), max(at.now, s.all[c.op].Invoke)
			return s.taking(c.op, at, s.finishes)
		}
		if !s.taken[c.op] && s.supplies([]string{c.needs}, at, span{max(at.now, c.hiddenBefore), firstEnd}, place) {
			return true
		}
	}
	return false
}

func (s *search) taking(op int, at point, then func(point) bool) bool {
	s.taken[op], at.taken = true, at.taken^maphash.Comparable(seed, op)
	finished := then(at)
	s.taken[op] = false
	return finished
}

// span is the time in which a spare write must take effect.
type span struct{ after, before int64 }

// supplies tries each way to give the register the last of the values wanted, which leads on to the others.
func (s *search) supplies(wanted []string, at point, within span, then func(point) bool) bool {
	value := wanted[len(wanted)-1]
	if value == "" || value == at.value || s.steps < 0 {
		return then(at)
	}
	// Of the spare writes that do the same, the one that must take effect first is spent first.
	var choices []spare
	for _, w := range s.sparesOf(value) {
		if s.steps -= 1 + len(choices); s.all[w.op].Invoke > within.before {
			break
		} else if s.taken[w.op] || s.deadline(w.op) < within.after {
			continue
		}
		if i := slices.IndexFunc(choices, func(other spare) bool { return other.needs == w.needs }); i < 0 {
			choices = append(choices, w)
		} else if s.deadline(w.op) < s.deadline(choices[i].op) {
			choices[i] = w
		}
	}
	return slices.ContainsFunc(choices, func(w spare) bool {
		s.steps -= stepsPerPoint + len(wanted)
		return !slices.Contains(wanted, w.needs) && s.taking(w.op, at, func(at point) bool {
			return s.supplies(append(wanted, w.needs), at, within, then)
		})
	})
}

func (s *search) sparesOf(value string) []spare {
	spares, known := s.spares[value]
	if known {
		return spares
	}
	for _, op := range s.writersOf(value) {
		_, isCited := slices.BinarySearchFunc(s.cited, op, func(c citedOp, op int) int { return c.op - op })
		switch {
		case isCited, s.deadline(op) < s.cited[0].hiddenBefore:
		case s.all[op].Type == oracle.Ok:
			spares = append(spares, spare{op: op})
		default:
			spares = append(spares, spare{op, effectOf(s.all[op]).needs})
		}
	}
	s.spares[value] = spares
	return spares
}
