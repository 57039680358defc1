package queue

import (
	"cmp"
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// account tells the checker what became of the acknowledged elements that never came out.
//
// An unknown dequeue may take effect at any time after its invoke, and an element may be out of sight at an
// empty answer and come out later. So no timing shows that it did not take a given element, and they are only counted.
func (k *key) account() {
	due, others, acknowledged := k.missing()
	crashed := k.crashedDrain()
	idle, empty := k.idle()
	excuses := len(k.unknown) - idle
	if k.acknowledged += acknowledged; acknowledged > 0 {
		k.promise.Owe(k.name)
	}
	if crashed == nil {
		k.exposed += max(acknowledged-excuses, 0)
	}
	switch {
	case len(due) == 0:
	case crashed != nil:
		k.undrained.note(due)
		k.needs(unaccounted(crashed, due[0]))
	case len(due) > len(k.unknown):
		k.lost.note(due[len(k.unknown):])
		k.excused.note(due[:len(k.unknown)])
		if k.lost.first == nil {
			k.lost.first, k.lost.told = k.loss(due), k.lost.count
		}
	case len(due) > excuses:
		k.excused.note(due)
		k.needs(poorlyExcused(due, excuses, empty))
	default:
		if k.excused.note(due); len(due) < excuses {
			k.doubtful += len(due)
		}
	}
	if k.undrained.note(others); len(others) > 0 {
		k.needs(k.unsought(others[0]))
	}
	// Whatever delivery allows, a queue that does not come to an end has not shown all that it holds.
	if last := k.ending.unfinished; last != nil && !k.unmarked {
		k.open = cmp.Or(k.open, endless(last))
	} else if !k.Foreign && k.ending.empty == nil && k.ending.unanswered == nil {
		k.open = cmp.Or(k.open, unknown("No final drain%s was made, so what it held is not known.", k.onKey))
	}
}

// crashedDrain returns the first drain whose outcome is unknown, if any. It may have taken every element.
func (k *key) crashedDrain() *history.Op {
	if at := slices.IndexFunc(k.unknown, func(op *history.Op) bool { return op.F == drain }); at >= 0 {
		return k.unknown[at]
	}
	return nil
}

// needs keeps the history from a PASS, if it promises that nothing is lost.
func (k *key) needs(open *oracle.Finding) {
	if k.forbidsLosses() {
		k.open = cmp.Or(k.open, open)
	}
}

// missing lists the acknowledged enqueues whose elements never came out: those that the drain owed, and the others.
func (k *key) missing() (due, others []*history.Op, acknowledged int) {
	for i, op := range slices.Backward(k.enqueues) {
		if op.Type != oracle.Ok {
			continue
		}
		acknowledged++
		switch e, owed := &k.elements[k.numberOf[i]], k.ending.owes(op); {
		case owed && e.due > 0:
			e.due, due = e.due-1, append(due, op)
		case !owed && e.others > 0:
			e.others, others = e.others-1, append(others, op)
		}
	}
	slices.Reverse(due)
	slices.Reverse(others)
	return due, others, acknowledged
}
