package queue

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// key is one queue.
type key struct {
	*checker
	name, onKey string
	// enqueues are those that were not refused, and unknown the dequeues and drains whose outcome is.
	// Both are in order of invocation.
	enqueues, unknown []*history.Op
	// answers are the other dequeues and drains that happened, in the order in which they ended.
	answers []*history.Op
	ending  ending
	// lastNew is where the last request began that returned an element for the first time.
	lastNew int64

	numbers *history.Numbering
	// numberOf holds the number of each enqueue's element.
	numberOf []int32
	elements []element
}

// element counts the copies of one value, as far as the history has been followed.
type element struct {
	// Of the enqueues that have begun, some are spent on a delivery.
	begun, spent int32
	// Of those that are acknowledged and have not come out, the due ones ended before the drain's last
	// answer began, and the others did not.
	due, others int32
}

func (c *checker) newKey(ops []*history.Op) (*key, error) {
	k := &key{checker: c, name: ops[0].Key, onKey: ops[0].OnKey()}
	var batch *history.Op
	for _, op := range ops {
		switch {
		case op.F != enqueue && op.F != dequeue && op.F != drain:
			return nil, op.WrongModel("queue", "enqueue, dequeue and drain")
		case op.Type == oracle.Fail && !c.isEmpty(op):
		case op.F == enqueue && string(op.Value) == history.Null:
			return nil, op.Errorf(`an enqueue needs a "value" other than null, which stands for an empty queue`)
		case op.F == enqueue:
			k.enqueues = append(k.enqueues, op)
		case op.Type == oracle.Info:
			k.unknown = append(k.unknown, op)
		case op.F == drain && !history.IsList(op.Value) && string(op.Value) != history.Null:
			return nil, op.Errorf("a drain returns a list, not %s", history.Brief(op.Value))
		default:
			if k.answers = append(k.answers, op); batch == nil && op.F == dequeue && history.IsList(op.Value) {
				batch = op
			}
		}
	}
	if batch != nil && !c.queuesLists {
		return nil, batch.Errorf("a dequeue returns one element, not the list %s", history.Brief(batch.Value))
	}
	slices.SortFunc(k.answers, byReturn)
	k.ending = c.endingOf(ops)
	k.numbers, k.numberOf = history.NewNumbering(len(k.enqueues)), make([]int32, len(k.enqueues))
	for i, op := range k.enqueues {
		k.numberOf[i] = int32(k.numbers.Of(op.Value))
	}
	k.elements = make([]element, len(k.numbers.Values))
	return k, nil
}

func byReturn(a, b *history.Op) int { return cmp.Compare(a.Return, b.Return) }

// isEmpty reports whether an operation says that nothing was left. Jepsen's clients say so by failing.
func (c *checker) isEmpty(op *history.Op) bool {
	if op.Type != oracle.Fail {
		return op.Type == oracle.Ok && (op.F == drain || op.F == dequeue && string(op.Value) == history.Null)
	}
	why := strings.TrimPrefix(op.Error, ":")
	return c.Foreign && op.F == dequeue && (strings.EqualFold(why, "empty") || strings.EqualFold(why, "exhausted"))
}

// delivered yields the elements that an operation returned.
func delivered(op *history.Op) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		switch {
		case op.Type != oracle.Ok:
		case op.F == drain:
			for v := range history.Elements(op.Value) {
				if !yield(v) {
					return
				}
			}
		case op.F == dequeue && string(op.Value) != history.Null:
			yield(op.Value)
		}
	}
}

// follow gives each delivery to an enqueue that had begun by its end, and tells the checker of those that have none.
func (k *key) follow() {
	next := 0
	beginUntil := func(position int64) {
		for ; next < len(k.enqueues) && k.enqueues[next].Invoke < position; next++ {
			op, e := k.enqueues[next], &k.elements[k.numberOf[next]]
			if e.begun++; k.ending.owes(op) {
				e.due++
			} else if op.Type == oracle.Ok {
				e.others++
			}
		}
	}
	for _, answer := range k.answers {
		beginUntil(answer.Return)
		for v := range delivered(answer) {
			k.deliver(answer, v)
		}
	}
	beginUntil(history.Forever)
}

func (k *key) deliver(answer *history.Op, v []byte) {
	n, known := k.numbers.Find(v)
	if !known || k.elements[n].begun == 0 {
		if k.unwritten.count++; k.unwritten.first == nil {
			k.unwritten.first = k.unenqueued(answer, v)
		}
		return
	}
	e := &k.elements[n]
	if e.due > 0 {
		e.due--
	} else if e.others > 0 {
		e.others--
	}
	if e.spent < e.begun {
		e.spent++
		k.delivered++
		k.lastNew = max(k.lastNew, answer.Invoke)
		if last := k.answers[len(k.answers)-1]; answer.Timed() && last.Timed() {
			k.watched = max(k.watched, time.Duration(last.End-answer.End))
		}
	} else if k.duplicates.count++; k.duplicates.first == nil {
		k.duplicates.first, k.duplicates.example = k.duplicate(answer, v)
	}
}
