package queue

import (
	"cmp"
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// stay is an acknowledged enqueue, and the position at which the request began that its element came out of.
type stay struct {
	enqueue *history.Op
	until   int64
}

// holdToPromise finds the empty answers at which an overdue element had yet to come out. An unknown dequeue
// that had begun may have been holding one, so the oldest are passed over: one for each.
func (k *key) holdToPromise() {
	if k.promise == nil {
		return
	}
	stays := k.stays()
	leaving := make([]int, len(stays))
	for i := range leaving {
		leaving[i] = i
	}
	slices.SortFunc(leaving, func(a, b int) int { return cmp.Compare(stays[a].until, stays[b].until) })
	// Of the stays before oldest, so many have not ended. It only moves on, since the answers end in order.
	oldest, held, unknown := 0, 0, 0
	for _, answer := range k.answers {
		for ; len(leaving) > 0 && stays[leaving[0]].until < answer.Return; leaving = leaving[1:] {
			if leaving[0] < oldest {
				held--
			}
		}
		for ; unknown < len(k.unknown) && k.unknown[unknown].Invoke < answer.Return; unknown++ {
			if k.unknown[unknown].F == drain {
				return
			}
		}
		for ; oldest < len(stays) && (held < unknown || stays[oldest].until < answer.Return); oldest++ {
			if stays[oldest].until > answer.Return {
				held++
			}
		}
		if oldest == len(stays) {
			return
		}
		lacked := stays[oldest].enqueue
		if k.isEmpty(answer) && lacked.Return < answer.Invoke && k.promise.Covers(answer) && !k.promise.Early(answer) {
			k.promise.Examine(answer.Key, answer, lacked, lacked.Value)
		}
	}
}

// stays lists those of the elements that came out, in order of acknowledgement. Copies leave in that order too.
func (k *key) stays() (stays []stay) {
	taken := make([][]int64, len(k.elements))
	byInvoke := func(a, b *history.Op) int { return cmp.Compare(a.Invoke, b.Invoke) }
	for _, answer := range slices.SortedFunc(slices.Values(k.answers), byInvoke) {
		for v := range delivered(answer) {
			if n, known := k.numbers.Find(v); known {
				taken[n] = append(taken[n], answer.Invoke)
			}
		}
	}
	for _, op := range slices.SortedFunc(slices.Values(k.enqueues), byReturn) {
		if n, _ := k.numbers.Find(op.Value); op.Type == oracle.Ok && len(taken[n]) > 0 {
			stays, taken[n] = append(stays, stay{op, taken[n][0]}), taken[n][1:]
		}
	}
	return stays
}
