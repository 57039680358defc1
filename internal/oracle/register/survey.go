package register

import (
	"bytes"
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/oracle/search"
	"github.com/thesis/thesis/pkg/oracle"
)

// Deciding a history stops at one anomaly. Only then is it surveyed, in O(n log n), for every operation
// that those which ended before it show to be wrong. A wrong read is no evidence against another operation.

type survey struct {
	*key
	found     *sightings
	isUnique  bool
	lastToEnd []int32
	notes     []note
	// shownBy holds, for each value, the first operation to end that wrote or saw it. swappedBy holds the
	// first and last compare-and-sets that succeeded on it, if values are unique. Each is -1 if there is none.
	shownBy   []int32
	swappedBy []struct{ first, last int32 }
	// late lists the reads of replaced values.
	late []replacement
}

// note is what a survey knows of an operation.
type note struct {
	// other is the last to begin, of those that ended before it and left another value than it saw, or -1.
	other int32
	// wrong says that it is a read of what was not there, and late that this had been replaced.
	wrong, late bool
}

// replacement says that op saw the value of old, which is -1 for the initial one, after newer had shown another.
type replacement struct {
	op, old, newer int
	// acknowledged says that an acknowledged write lay between old and op.
	acknowledged bool
}

// survey adds what a key shows to found.
func (k *key) survey(found *sightings) *survey {
	s := &survey{key: k, found: found, isUnique: k.unique(), notes: make([]note, len(k.ops))}
	s.shownBy = slices.Repeat([]int32{-1}, len(k.values))
	s.swappedBy = slices.Repeat([]struct{ first, last int32 }{{-1, -1}}, len(k.values))
	s.lastToEnd, _ = k.writersByEnd()
	ending := search.Completed(k.ops, func(int) bool { return true })
	sound, writers, late := k.newLatest(), k.newLatest(), k.newLatest()
	for op, a := range k.acts {
		for ; len(ending) > 0 && k.ops[ending[0]].Return < k.ops[op].Invoke; ending = ending[1:] {
			switch ended := ending[0]; {
			case s.notes[ended].late:
				late.add(ended)
			case k.acts[ended].makes != none:
				writers.add(ended)
				fallthrough
			case !s.notes[ended].wrong:
				sound.add(ended)
				s.show(ended)
			}
		}
		if a.needs != none && k.ops[op].Type == oracle.Ok {
			s.notes[op].other = int32(sound.but(a.needs))
			s.judge(op, writers.but(a.needs))
			s.noteReturn(op, late.but(a.needs))
		}
	}
	s.weighRollback()
	return s
}

// show notes that an operation has ended.
func (s *survey) show(op int) {
	for _, v := range []value{s.acts[op].needs, s.acts[op].makes} {
		if v > initial && s.shownBy[v] < 0 {
			s.shownBy[v] = int32(op)
		}
	}
}

// shownAt is a position by which a unique value had come about.
func (s *survey) shownAt(v value) int64 {
	switch {
	case v == initial:
		return -1
	case s.shownBy[v] < 0:
		return history.Forever
	}
	return s.ops[s.shownBy[v]].Return
}

// judge takes a successful operation that saw a value, and the last writer of another to begin among those that ended.
func (s *survey) judge(op, writer int) {
	v, isRead, sources := s.acts[op].needs, s.acts[op].makes == none, s.writersBefore(op)
	r, since := replacement{op: op, old: -1, newer: int(s.notes[op].other)}, int64(-1)
	switch {
	case v != initial && (len(sources) == 0 || len(sources) == 1 && int(sources[0]) == op):
		s.notes[op].wrong = isRead
		s.found.keep(UnwrittenValue, func() *anomaly { return s.neverWritten(op) })
		return
	case s.isUnique:
		r.old, since = int(s.shownBy[v]), s.shownAt(v)
	case len(sources) > 0:
		r.old = int(s.lastToEnd[sources[len(sources)-1]])
		since = s.ops[r.old].Deadline()
	}
	if !isRead {
		r.newer = writer // a read may be stale without that showing
	}
	isLate, swap := s.beganAfter(r.newer, since), int(s.swappedBy[v].first)
	if r.acknowledged = s.beganAfter(writer, since); !isLate && swap >= 0 && s.ops[swap].Return < s.ops[op].Invoke {
		isLate, r = true, replacement{op: op, old: -1, newer: swap, acknowledged: true}
	}
	explain := func() *anomaly { return s.orRefused(s.replaced(op, r.old, r.newer)) }
	switch {
	case isLate && s.refusal(op) != nil:
		s.notes[op].wrong = isRead
		s.found.keep(UnwrittenValue, explain)
		return
	case isLate && isRead:
		s.notes[op].wrong, s.notes[op].late, s.late = true, true, append(s.late, r)
		s.found.keep(StaleRead, explain)
	case isLate:
		s.found.keep(LostUpdate, explain)
	case !isRead && swap >= 0 && s.refusal(op) == nil:
		s.found.keep(LostUpdate, func() *anomaly { return s.fork(swap, op) })
	}
	if swaps := &s.swappedBy[v]; s.isUnique && !isRead {
		if swaps.last = int32(op); swap < 0 {
			swaps.first = int32(op)
		}
	}
}

// refusal finds a failed operation that would explain a value that came back: it would have written
// the value, nothing showed another since, and if it is a compare-and-set it had no cause to fail.
func (s *survey) refusal(op int) *history.Op {
	refused := s.refusedBefore(op)
	for _, failed := range slices.Backward(refused[max(0, len(refused)-history.Handful):]) {
		if s.beganAfter(int(s.notes[op].other), failed.Return) {
			continue
		}
		if needs, _, _ := parse(failed); needs == nil || s.heldThroughout(needs, failed) {
			return failed
		}
	}
	return nil
}

// heldThroughout reports whether a value was in the register for the whole of an operation: the last
// write to begin before its end had left that value, alone, before it began.
func (s *survey) heldThroughout(v []byte, during *history.Op) bool {
	const lookBack = 1000
	end, last := s.after(during.Return), -1
	for op := end - 1; op >= max(0, end-lookBack); op-- {
		switch {
		case s.acts[op].makes == none:
		case last >= 0 && s.ops[op].Deadline() > s.ops[last].Invoke:
			return false
		case last >= 0:
		case s.ops[op].Deadline() > during.Invoke || !bytes.Equal(v, s.values[s.acts[op].makes]):
			return false
		default:
			last = op
		}
	}
	return last >= 0
}

// orRefused renames the anomaly of a value that came back, if a refused write explains that.
func (s *survey) orRefused(a *anomaly) *anomaly {
	if a.refused = s.refusal(a.core[0]); a.refused != nil {
		a.class = UnwrittenValue
		a.message = s.saw(a.core[0],
			"which had been replaced, and which only a refused "+a.refused.F+" tried to write again")
	}
	return a
}
