package queue

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// shown is how many operations of one sort a witness has.
const shown = 3

// unenqueued tells that v came out of a key before any enqueue of it there, with the one that comes nearest.
func (k *key) unenqueued(answer *history.Op, v []byte) *oracle.Finding {
	text := history.Brief(v)
	message := fmt.Sprintf("A %s%s returned %s, which had not been enqueued.", answer.F, k.onKey, text)
	returned := fmt.Sprintf("The %s (#%d) returned %s", answer.F, answer.Invoke, text)
	var refused, later, elsewhere *history.Op
	for _, op := range slices.Backward(k.Ops) {
		switch {
		case op.F != enqueue || !bytes.Equal(op.Value, v):
		case op.Key != answer.Key:
			elsewhere = op
		case op.Invoke < answer.Return:
			refused = op
		default:
			later = op
		}
	}
	switch {
	case refused != nil:
		return history.Violation(UnwrittenValue, message, []*history.Op{answer, refused},
			history.Say("%s, but its enqueue (#%d) failed, so it did not happen.", returned, refused.Invoke))
	case later != nil:
		return history.Violation(UnwrittenValue, message, []*history.Op{answer, later},
			history.Order(answer, later, "rt",
				"%s, but finished before the first enqueue of it (#%d) began.", returned, later.Invoke))
	case elsewhere != nil:
		return history.Violation(UnwrittenValue, message, []*history.Op{answer, elsewhere},
			history.Say("%s, which #%d had sent to another queue%s.", returned, elsewhere.Invoke, elsewhere.OnKey()))
	}
	return history.Violation(UnwrittenValue, message, []*history.Op{answer},
		history.Say("%s, and no operation enqueues it.", returned))
}

// duplicate tells that with an answer, v has come out more often than it had been enqueued.
func (k *key) duplicate(answer *history.Op, v []byte) (f *oracle.Finding, example string) {
	var enqueues, deliveries []*history.Op
	for _, op := range k.enqueues {
		if op.Invoke < answer.Return && bytes.Equal(op.Value, v) {
			enqueues = append(enqueues, op)
		}
	}
	for _, op := range k.answers[:slices.Index(k.answers, answer)+1] {
		for other := range delivered(op) {
			if bytes.Equal(other, v) {
				deliveries = append(deliveries, op)
			}
		}
	}
	text, out, in := history.Brief(v), times(len(deliveries)), times(len(enqueues))
	enqueues, deliveries = latest(enqueues), latest(slices.Compact(deliveries))
	var steps []oracle.Step
	for _, op := range deliveries {
		steps = append(steps, history.Order(enqueues[0], op, "wr", "The %s (#%d) returned %s.",
			op.F, op.Invoke, history.Showing(op.Value, v)))
	}
	steps = append(steps, history.Say("So %s had come out %s, and had been enqueued only %s (#%d).",
		text, out, in, enqueues[0].Invoke))
	message := fmt.Sprintf("The element %s%s came out %s, and was enqueued only %s.", text, k.onKey, out, in)
	example = fmt.Sprintf("%s%s, which #%d returned again", text, k.onKey, answer.Invoke)
	return history.Violation(DuplicateDelivery, message, slices.Concat(enqueues, deliveries), steps...), example
}

func latest(ops []*history.Op) []*history.Op { return ops[max(len(ops)-shown, 0):] }

// loss tells of the enqueues whose elements the drain did not find, of which there are more than unknown dequeues.
func (k *key) loss(missing []*history.Op) *oracle.Finding {
	empty, cited := k.ending.empty, latest(missing)
	found := fmt.Sprintf("the last dequeue (#%d) began, which found the queue empty", empty.Invoke)
	if empty.F == drain {
		found = fmt.Sprintf("the drain (#%d) began", empty.Invoke)
	}
	var steps []oracle.Step
	for _, op := range cited {
		steps = append(steps, history.Order(op, empty, "rt",
			"The enqueue of %s (#%d) was acknowledged before %s. It never came out.",
			history.Brief(op.Value), op.Invoke, found))
	}
	message := fmt.Sprintf("The acknowledged element %s%s was %s.", history.Brief(missing[0].Value), k.onKey, k.fate())
	if n := len(k.unknown); n > 0 {
		message = fmt.Sprintf("%d acknowledged elements%s never came out, and at least %d of them must have been %s.",
			len(missing), k.onKey, len(missing)-n, k.fate())
		steps = append(steps, history.Say("%d never came out, and dequeues of unknown outcome can have taken only %d.",
			len(missing), n))
	} else if len(missing) > 1 {
		message = fmt.Sprintf("%d acknowledged elements%s were %s.", len(missing), k.onKey, k.fate())
	}
	return history.Violation(LostElement, message, slices.Concat(cited, latest(k.unknown), []*history.Op{empty}),
		steps...)
}

// lateness is the promise's finding, with its witness in a queue's words.
func (c *checker) lateness() *oracle.Finding {
	f := c.promise.Finding(LateElement)
	if f != nil && f.Witness != nil {
		in, empty := f.Witness.Ops[0], f.Witness.Ops[1]
		f.Witness.Steps[0].Text = fmt.Sprintf(
			"The enqueue of %s (#%d) was overdue when the %s (#%d) began, which found the queue empty. "+
				"It came out later.",
			history.Brief(in.Value), in.Invoke, empty.F, empty.Invoke)
	}
	return f
}

func times(n int) string {
	switch n {
	case 1:
		return "once"
	case 2:
		return "twice"
	}
	return fmt.Sprint(n, " times")
}
