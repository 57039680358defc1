package queue

import (
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// ending is how the final drain of one key ended. Each node that was asked may hold elements of its own,
// so the drain has ended only if it has at all of them.
type ending struct {
	// empty is the earliest of the nodes' last answers, if those are all empty.
	empty *history.Op
	// unfinished is a node's last answer, if that is an element. unanswered is a request to a node that gave none.
	unfinished, unanswered *history.Op
	// early is a last answer that is empty, but came before the time that within allows was up.
	early *history.Op
}

func (c *checker) endingOf(ops []*history.Op) (e ending) {
	var failed []*history.Op
	answered := map[string]bool{}
	for _, op := range slices.Backward(ops) {
		node := op.Node
		if c.unmarked {
			node = ""
		}
		switch empty := c.isEmpty(op); {
		case op.F == enqueue || !c.unmarked && !isMarked(op) || answered[node]:
			continue
		case !empty && op.Type != oracle.Ok:
			if !c.unmarked {
				failed = append(failed, op)
			}
			continue
		case !empty:
			e.unfinished = op
		case c.promise.Early(op):
			e.early = op
		default:
			e.empty = op
		}
		answered[node] = true
	}
	// A request whose record names no node cannot have been to another.
	isUnanswered := func(op *history.Op) bool { return op.Node != "" && !answered[op.Node] }
	if at := slices.IndexFunc(failed, isUnanswered); at >= 0 {
		e.unanswered = failed[at]
	}
	if e.unfinished != nil || e.unanswered != nil || e.early != nil {
		e.empty = nil
	}
	return e
}

// owes reports whether the drain had to find the element of an enqueue.
func (e ending) owes(enqueue *history.Op) bool {
	return e.empty != nil && enqueue.Type == oracle.Ok && enqueue.Return < e.empty.Invoke
}
