package queue

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/thesis/thesis/pkg/oracle"
)

// life holds the operations that concern one element of a key, in order of invocation. A drain is among the
// deliveries once for each time that it lists the element.
type life struct{ enqueues, deliveries []oracle.Op }

// ledger is the operations on one key.
type ledger struct {
	ops   []oracle.Op
	lives map[string]life
}

func ledgerOf(key string, all []oracle.Op) ledger {
	l := ledger{lives: map[string]life{}}
	for _, op := range all {
		if op.Key != key {
			continue
		}
		l.ops = append(l.ops, op)
		if op.F == Enqueue.F && op.Type != oracle.Fail {
			e := l.lives[string(op.Value)]
			l.lives[string(op.Value)] = life{append(e.enqueues, op), e.deliveries}
		}
		for _, v := range delivered(op) {
			e := l.lives[string(v)]
			l.lives[string(v)] = life{e.enqueues, append(e.deliveries, op)}
		}
	}
	return l
}

func count(ops []oracle.Op, is func(oracle.Op) bool) (n int) {
	for _, op := range ops {
		if is(op) {
			n++
		}
	}
	return n
}

// confirm finds, in the witness, an answer that is one too many, or an empty one and an enqueue that it owed.
func (r rules) confirm(witness, all []oracle.Op) error {
	for _, answer := range witness {
		if answer.F == Enqueue.F || answer.Type != oracle.Ok {
			continue
		}
		l := ledgerOf(answer.Key, all)
		if r.isTooMany(answer, l) {
			return nil
		} else if !foundEmpty(answer) {
			continue
		}
		for _, owed := range []map[string]int{r.lost(answer, l), r.late(answer, l)} {
			if slices.ContainsFunc(witness, func(op oracle.Op) bool {
				return isAcknowledged(op) && op.Key == answer.Key && op.Return < answer.Invoke &&
					owed[string(op.Value)] > 0
			}) {
				return nil
			}
		}
	}
	return errors.New("its witness shows no element that came out too often, too late or never")
}

// isTooMany reports whether an answer has an element that had not been enqueued, or not that often.
func (r rules) isTooMany(answer oracle.Op, l ledger) bool {
	judged := map[string]bool{}
	for _, v := range delivered(answer) {
		if judged[string(v)] {
			continue
		}
		judged[string(v)] = true
		e := l.lives[string(v)]
		in := count(e.enqueues, func(op oracle.Op) bool { return op.Invoke < answer.Return })
		out := count(e.deliveries, func(op oracle.Op) bool { return op.Return <= answer.Return })
		if in == 0 || r.forbidsDuplicates && out > in {
			return true
		}
	}
	return false
}

// lost counts the copies of each element that were acknowledged before a drain ended and never came out.
// It returns nil if the drain went on after that answer, or if unknown dequeues can account for them all.
func (r rules) lost(empty oracle.Op, l ledger) map[string]int {
	goesOn := func(op oracle.Op) bool {
		return op.Final && op.Node == empty.Node && op.Invoke > empty.Invoke && op.Type == oracle.Ok && !foundEmpty(op)
	}
	if !r.forbidsLosses || !empty.Final || slices.ContainsFunc(l.ops, goesOn) {
		return nil
	}
	return unexcused(l, func(oracle.Op) bool { return true }, func(e life) (missing int) {
		// The latest enqueue has the fewest deliveries to choose from, so it chooses first.
		deliveries := slices.SortedFunc(slices.Values(e.deliveries), func(a, b oracle.Op) int {
			return cmp.Compare(b.Return, a.Return)
		})
		for _, op := range slices.Backward(e.enqueues) {
			switch {
			case op.Type != oracle.Ok || op.Return > empty.Invoke:
			case len(deliveries) > 0 && deliveries[0].Return > op.Invoke:
				deliveries = deliveries[1:]
			default:
				missing++
			}
		}
		return missing
	})
}

// late counts the copies of each element that were overdue at an empty answer, and came out at its node after it.
// It returns nil if unknown dequeues can have been holding them all.
func (r rules) late(empty oracle.Op, l ledger) map[string]int {
	if r.within == 0 {
		return nil
	}
	begun := func(op oracle.Op) bool { return op.Invoke < empty.Return }
	overdue := func(op oracle.Op) bool {
		return op.Type == oracle.Ok && op.Return < empty.Invoke && time.Duration(empty.Start-op.End) > r.within
	}
	return unexcused(l, begun, func(e life) int {
		ofOverdue := e.deliveries[:min(count(e.enqueues, overdue), len(e.deliveries))]
		return count(ofOverdue, func(op oracle.Op) bool { return !begun(op) && op.Node == empty.Node })
	})
}

// unexcused counts what is missing of each element, or returns nil if the unknown operations that
// began in time can have taken it all: a dequeue one element, and a drain any number.
func unexcused(l ledger, inTime func(oracle.Op) bool, missing func(life) int) map[string]int {
	counts, total := map[string]int{}, 0
	for v, e := range l.lives {
		counts[v] = missing(e)
		total += counts[v]
	}
	for _, op := range l.ops {
		if mayHaveTaken(op) && inTime(op) {
			if total--; op.F == drain {
				return nil
			}
		}
	}
	if total <= 0 {
		return nil
	}
	return counts
}
