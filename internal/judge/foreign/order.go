package foreign

import (
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

func contradiction(why string) error {
	return fmt.Errorf("the file's own times contradict the order of its lines: %s", why)
}

// inOrder reports whether keys are judged apart, and those of a witness have times that bear their lines out.
func (h *History) inOrder(witness []*history.Op) bool {
	keys := map[string]bool{}
	for _, op := range witness {
		keys[op.Key] = true
	}
	groups := slices.DeleteFunc(slices.Clone(h.groups), func(ops []*history.Op) bool { return !keys[ops[0].Key] })
	untimed := func(op *history.Op) bool { return !op.Timed() }
	return h.Keyed && !slices.ContainsFunc(slices.Concat(groups...), untimed) && history.Disorder(h.ops, groups) == ""
}

// overlapByTimes has each operation of a witness complete, among all, below the invokes of those
// that by the times it outlasts. It tells of one that it moved, or returns "".
func overlapByTimes(witness []*history.Op, all []oracle.Op) (denied string) {
	// mostCompared keeps the work linear in a long witness.
	const mostCompared = 1000
	for i, op := range witness {
		at, found := workload.Find(all, op.Invoke)
		if !found || op.Type != oracle.Ok {
			continue
		}
		for _, later := range witness[i+1 : min(len(witness), i+mostCompared)] {
			if op.Return < later.Invoke && history.Outlasts(op, later) {
				all[at].Return = later.Invoke + 1
				denied = fmt.Sprintf("#%d completes above the invoke of #%d, but had not ended when that began",
					op.Invoke, later.Invoke)
			}
		}
	}
	return denied
}
