package queue

import (
	"cmp"
	"maps"
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// stay is an acknowledged enqueue, and the position at which the request began that its element came out of.
type stay struct {
	enqueue *history.Op
	until   int64
}

// holdToPromise finds the empty answers of a node that later gave an element which had then been overdue.
// Another node's say nothing of that element, since each may hold its own.
func (k *key) holdToPromise() {
	if k.promise == nil {
		return
	}
	crashed := int64(history.Forever)
	if op := k.crashedDrain(); op != nil {
		crashed = op.Invoke
	}
	empties := map[string][]*history.Op{}
	for _, op := range k.answers {
		if !k.promise.Covers(op) || k.promise.Early(op) {
			continue
		}
		// Any answer that comes so late puts the promise to the test.
		if k.promise.Examine(k.name, op, nil, nil); k.isEmpty(op) && op.Return < crashed {
			empties[op.Node] = append(empties[op.Node], op)
		}
	}
	stays := k.stays()
	for _, node := range slices.Sorted(maps.Keys(empties)) {
		k.examine(empties[node], stays[node])
	}
}

// examine gives the promise each of one node's empty answers, with the oldest element that it lacked.
// An unknown dequeue that had begun may have been holding one, so one is passed over for each.
func (k *key) examine(empties []*history.Op, stays []stay) {
	leaving := make([]int, len(stays))
	for i := range leaving {
		leaving[i] = i
	}
	slices.SortFunc(leaving, func(a, b int) int { return cmp.Compare(stays[a].until, stays[b].until) })
	// Of the stays before oldest, held have not ended. It only moves on, since the answers end in order.
	oldest, held := 0, 0
	for _, empty := range empties {
		for ; len(leaving) > 0 && stays[leaving[0]].until < empty.Return; leaving = leaving[1:] {
			if leaving[0] < oldest {
				held--
			}
		}
		unknown, _ := slices.BinarySearchFunc(k.unknown, empty.Return, func(op *history.Op, end int64) int {
			return cmp.Compare(op.Invoke, end)
		})
		for ; oldest < len(stays) && (held < unknown || stays[oldest].until < empty.Return); oldest++ {
			if stays[oldest].until > empty.Return {
				held++
			}
		}
		if oldest < len(stays) && stays[oldest].enqueue.Return < empty.Invoke {
			k.promise.Examine(empty.Key, empty, stays[oldest].enqueue, stays[oldest].enqueue.Value)
		}
	}
}

// stays lists those of the elements that came out at each node, in order of acknowledgement. The copies of
// one value are taken to leave in that order too.
func (k *key) stays() map[string][]stay {
	taken := make([][]*history.Op, len(k.elements))
	byInvoke := func(a, b *history.Op) int { return cmp.Compare(a.Invoke, b.Invoke) }
	for _, answer := range slices.SortedFunc(slices.Values(k.answers), byInvoke) {
		for v := range delivered(answer) {
			if n, known := k.numbers.Find(v); known {
				taken[n] = append(taken[n], answer)
			}
		}
	}
	stays := map[string][]stay{}
	for _, op := range slices.SortedFunc(slices.Values(k.enqueues), byReturn) {
		if n, _ := k.numbers.Find(op.Value); op.Type == oracle.Ok && len(taken[n]) > 0 {
			by := taken[n][0]
			stays[by.Node], taken[n] = append(stays[by.Node], stay{op, by.Invoke}), taken[n][1:]
		}
	}
	return stays
}
