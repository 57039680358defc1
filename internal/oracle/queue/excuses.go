package queue

import (
	"cmp"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// idle counts the unknown dequeues that began after the drain had found the queue empty at their node, where nothing
// new came out later. Such a one may have taken an element that was slow, so it keeps a loss from being a FAIL.
// But waiting for a lost element makes ever more of them, so no PASS rests on one.
// It also returns the empty answer that the first of them followed.
func (k *key) idle() (count int, after *history.Op) {
	since := k.loadEnd
	for _, op := range k.enqueues {
		if op.Type == oracle.Ok {
			since = max(since, op.Return)
		}
	}
	// empties holds each node's first such answer. A record that names no node may have gone to any.
	empties := map[string]*history.Op{}
	for _, op := range k.answers {
		if k.isEmpty(op) && op.Invoke > since && op.Return > k.lastNew {
			empties[op.Node], empties[""] = cmp.Or(empties[op.Node], op), cmp.Or(empties[""], op)
		}
	}
	for _, op := range k.unknown {
		if empty := empties[op.Node]; empty != nil && empty.Return < op.Invoke {
			count, after = count+1, cmp.Or(after, empty)
		}
	}
	return count, after
}
