package register

import (
	"cmp"
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// A read of a replaced value has two causes. It is stale if the newer value is still there, and
// the newer write was rolled back if it is not. A later read of the newer value proves the first.
// Where there is none, it takes some sign to name the second, since the next write hides both.

// blameRollback names a rollback if there was one, and takes back the stale reads that it explains.
func (s *sightings) blameRollback() {
	switch {
	case s.stale == nil && cmp.Or(s.lost, s.undone) != nil:
		s.byClass[StaleRead], s.byClass[RolledBackWrite] = nil, cmp.Or(s.lost, s.undone)
	case s.lost != nil:
		s.byClass[StaleRead], s.byClass[RolledBackWrite] = s.stale, s.lost
	}
}

// noteReturn takes an operation that saw a value, and the last late read of another that ended before it, or -1.
// If the value is older than that read, the read was stale. So it is where values repeat, since each is seen again.
func (s *survey) noteReturn(op, read int) {
	if !s.isUnique && s.notes[op].late {
		read = op
	} else if !s.isUnique || !s.beganAfter(read, s.shownAt(s.acts[op].needs)) {
		return
	}
	if s.found.stale == nil {
		r := s.late[slices.IndexFunc(s.late, func(r replacement) bool { return r.op == read })]
		s.found.stale = s.replaced(r.op, r.old, r.newer)
	}
}

// weighRollback looks among the reads of replaced values for signs of a rollback.
func (s *survey) weighRollback() {
	if !s.isUnique || len(s.late) == 0 {
		return
	}
	last, previous := s.lastValue(), s.previousReads()
	for _, r := range s.late {
		if v := s.acts[r.op].needs; s.ops[r.op].Final && v == last && s.found.lost == nil {
			s.found.lost = s.rolledBack(r, history.Say("Every final read returned %s.", s.text(v)))
		} else if s.found.undone == nil {
			s.found.undone = s.undone(r, previous[r.op])
		}
	}
}

// lastValue is what every final read returned, if no other value that was there before them was seen again.
func (s *survey) lastValue() value {
	first := slices.IndexFunc(s.ops, func(op *history.Op) bool { return op.Final && op.F == "read" })
	if first < 0 {
		return none
	}
	for op := first; op < len(s.ops); op++ {
		v := s.acts[op].needs
		if v != none && v != s.acts[first].needs && (s.ops[op].Final || s.shownAt(v) < s.ops[first].Invoke) {
			return none
		}
	}
	return s.acts[first].needs
}

// previousReads finds, for each read, the one before it at its node, or else of its process, or -1.
func (s *survey) previousReads() []int {
	type reader struct {
		node    string
		process int64
	}
	previous, next := make([]int, len(s.ops)), map[reader]int{}
	for i, op := range s.ops {
		who := reader{node: op.Node}
		if op.Node == "" {
			who.process = op.Process
		}
		if s.acts[i].makes == none {
			previous[i], next[who] = next[who]-1, i+1
		}
	}
	return previous
}

// undone explains a read as a rollback if there is a sign of one, and otherwise returns nil.
func (s *survey) undone(r replacement, previous int) *anomaly {
	read, v := s.ops[r.op], s.acts[r.op].needs
	switch writers, swap := s.writers.of(s.leaves(r.newer)), int(s.swappedBy[v].last); {
	case !r.acknowledged && len(writers) > 0 && s.ops[writers[0]].Type != oracle.Ok:
		return s.rolledBack(r, history.Say("The %s was never acknowledged.", s.name(int(writers[0]))))
	case s.beganAfter(previous, s.shownAt(v)) && s.ops[previous].Return < read.Invoke &&
		s.acts[previous].needs != v && !s.notes[previous].wrong:
		r.old, r.newer = int(s.shownBy[v]), previous
		return s.rolledBack(r, history.Say("Both reads were %s.", readerOf(read)))
	case s.beganAfter(swap, s.ops[r.newer].Return):
		a := s.rolledBack(r, history.Say("The %s built on the older value.", s.name(swap)))
		a.core = append(a.core, swap)
		return a
	}
	return nil
}

func readerOf(read *history.Op) string {
	if read.Node == "" {
		return "by one client"
	}
	return "at " + history.Brief([]byte(read.Node))
}

// rolledBack explains a read by the undoing of the value that had replaced what it returned.
func (s *survey) rolledBack(r replacement, sign oracle.Step) *anomaly {
	gone, back := s.text(s.leaves(r.newer)), s.text(s.acts[r.op].needs)
	had := "acknowledged"
	if s.acts[r.newer].makes == none {
		had = "read"
	}
	a := s.replaced(r.op, r.old, r.newer)
	a.class = RolledBackWrite
	a.message = "The write of " + gone + s.ops[r.op].OnKey() + " was " + had + ", and then rolled back to " + back + "."
	never := history.Say("Nothing that began after the read #%d saw %s.", s.ops[r.op].Invoke, gone)
	a.steps = append(a.steps, never, sign)
	return a
}
