package mutex

import (
	"cmp"
	"math"
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// surplus finds a stretch of time in which the operations f that happened
// outnumber by two the others that may have, so that they cannot alternate. It
// returns the ok operations within it as they completed, or nil. Counting finds
// in one pass what a search would need hundreds to narrow down. With begunBy, the
// history counts as having begun with an f.
func surplus(ops []*history.Op, f string, begunBy bool) []int {
	var completed []int
	for i, op := range ops {
		if op.Type == oracle.Ok {
			completed = append(completed, i)
		}
	}
	slices.SortFunc(completed, func(a, b int) int { return cmp.Compare(ops[a].Return, ops[b].Return) })
	// Of the operations f less the others, at least low and at most high have
	// happened so far. lowest is the least that high has been, just before from.
	low, high, lowest, from, next := 0, 0, math.MaxInt/2, int64(0), 0
	if begunBy {
		lowest = -1
	}
	for n, i := range completed {
		for ; next < len(ops) && ops[next].Invoke < ops[i].Return; next++ {
			if op := ops[next]; op.F != f {
				low--
			} else if op.Type == oracle.Ok {
				if high <= lowest {
					lowest, from = high, op.Invoke
				}
				high++
			}
		}
		if ops[i].F != f {
			high--
		} else if low++; low-lowest >= 2 {
			return slices.DeleteFunc(completed[:n+1], func(i int) bool { return ops[i].Invoke < from })
		}
	}
	return nil
}
