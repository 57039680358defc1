package history

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/thesis/thesis/pkg/oracle"
)

// Uninvoked reports whether a history has only completions, and so does not say when anything began.
func Uninvoked(ops []*Op) bool { return len(ops) > 0 && ops[0].Invoke == ops[0].Return }

// StrangeTime finds an operation that has a time in no known form, or nil.
func StrangeTime(ops []*Op) *Op {
	if at := slices.IndexFunc(ops, func(o *Op) bool { return o.strangeTime }); at >= 0 {
		return ops[at]
	}
	return nil
}

// Disorder says how a history's times show that its records are not in the order
// of events, or returns "". Only operations of one group are compared.
//
// Threads stamp a record and then race to write it, so a record may be stamped
// before one above it: in public histories, an invoke by as much as five seconds.
// No such race lets an operation end before one above it began.
func Disorder(ops []*Op, groups [][]*Op) string {
	serial, first, last := true, math.Inf(1), math.Inf(-1)
	for i, op := range ops {
		serial = serial && (i == 0 || ops[i-1].Return < op.Invoke)
		if op.hasStart && op.hasEnd {
			first, last = min(first, float64(op.Start)), max(last, float64(op.End))
		}
	}
	for _, group := range groups {
		why := reversed(group)
		if why == "" && serial {
			why = overlapping(group)
		} else if why == "" {
			why = completedLate(group, (last-first)/100)
		}
		if why != "" {
			return why
		}
	}
	return ""
}

// reversed finds an operation that ended before one above it began. Where only
// invokes have times, or only completions, its process's next invoke shows when it
// had ended, and its last completion when it had not yet begun.
func reversed(ops []*Op) string {
	var latest *Op
	var begun int64
	previous := map[int64]*Op{}
	for _, op := range ops {
		before := previous[op.Process]
		previous[op.Process] = op
		if latest != nil && op.hasEnd && op.End < begun {
			return fmt.Sprintf("#%d is below #%d, but had ended before that began", op.Invoke, latest.Invoke)
		}
		start, known := op.Start, op.hasStart
		if !known && before != nil {
			start, known = before.End, before.hasEnd
		}
		if known && (latest == nil || start > begun) {
			latest, begun = op, start
		}
	}
	return reversedInvokes(ops)
}

func reversedInvokes(ops []*Op) string {
	type standing struct{ op, below *Op }
	var latest *Op
	previous := map[int64]standing{}
	for _, op := range ops {
		if !op.hasStart || op.hasEnd {
			continue
		}
		if p := previous[op.Process]; p.below != nil && op.Start < p.below.Start {
			return fmt.Sprintf("#%d is below #%d, but had ended before that began", p.op.Invoke, p.below.Invoke)
		}
		if previous[op.Process] = (standing{op, latest}); latest == nil || op.Start > latest.Start {
			latest = op
		}
	}
	return ""
}

// overlapping finds, in a file where no two operations are open at once, two
// that were, for more than a tenth of the shorter.
func overlapping(ops []*Op) string {
	var open *Op
	for _, op := range ops {
		if !op.hasStart || !op.hasEnd {
			continue
		}
		if open != nil && open.Process != op.Process && Outlasts(open, op) {
			return fmt.Sprintf("each invoke is beside its completion, but #%d began before #%d had ended",
				op.Invoke, open.Invoke)
		}
		if open == nil || op.End > open.End {
			open = op
		}
	}
	return ""
}

// completedLate finds a success that is written below an invoke which came later
// by more than slack, and by more than a quarter of its own length.
func completedLate(ops []*Op, slack float64) string {
	for i, op := range ops {
		if op.Type != oracle.Ok || !op.hasStart || !op.hasEnd {
			continue
		}
		// No more can be invoked while it is open than there are records in between.
		during := ops[i:min(int64(len(ops)), int64(i)+op.Return-op.Invoke)]
		last := during[sort.Search(len(during), func(j int) bool { return during[j].Invoke > op.Return })-1]
		if gap := last.Start - op.End; last != op && last.hasStart && float64(gap) > slack && gap > op.lasted()/4 {
			return fmt.Sprintf("#%d completes below the invoke of #%d, but had ended well before that began",
				op.Invoke, last.Invoke)
		}
	}
	return ""
}

// Outlasts reports whether, by their times, an operation had not ended when another began, by more
// than a tenth of the shorter.
func Outlasts(a, b *Op) bool {
	return a.hasEnd && b.hasStart && a.End-b.Start > min(a.lasted(), b.lasted())/10
}

// Timed reports whether an operation says when it began and, if it succeeded, when it ended.
func (o *Op) Timed() bool { return o.hasStart && (o.hasEnd || o.Type != oracle.Ok) }

func (o *Op) lasted() int64 { return max(0, o.End-o.Start) }
