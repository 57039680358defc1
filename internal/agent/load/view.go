package load

import (
	"context"
	"encoding/json"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// view is what one node has shown of one key since the load ended.
type view struct {
	read workload.Request
	// answer is the latest, or nil.
	answer json.RawMessage
	// Of the work that is owed, the answer lacks some.
	owed, lacks int
	// fewest is the least that an answer has lacked, of those that lacked any.
	fewest int
	// whole says that an answer has lacked nothing, and relapsed that a later one then lacked more.
	whole, relapsed bool
	// unserved says that the node has given only errors, so that it is asked no more.
	unserved bool
}

// recount counts again what is lacking if more is owed than before, and reports whether it is.
func (v *view) recount(a workload.Accumulator) bool {
	owed := a.Lacks(v.read, nil)
	if owed == v.owed || v.unserved {
		return false
	}
	v.owed, v.lacks, v.whole = owed, a.Lacks(v.read, v.answer), false
	return true
}

// take reports whether a new answer shows progress. Replicas behind one address each make their own,
// so a whole answer does not hide the progress of those that are not.
func (v *view) take(a workload.Accumulator, answer json.RawMessage) (progress bool) {
	v.answer, v.lacks = answer, a.Lacks(v.read, answer)
	if v.lacks == 0 {
		progress, v.whole = !v.whole, true
		return progress
	}
	v.relapsed = v.relapsed || v.whole
	if progress = v.fewest == 0 || v.lacks < v.fewest; progress {
		v.fewest = v.lacks
	}
	return progress
}

// look reads some of a node's keys, not marked final, and reports whether any shows progress.
func (l *Load) look(ctx context.Context, node int, views []*view, a workload.Accumulator) (progress bool) {
	reads := make([]workload.Request, len(views))
	for i, v := range views {
		reads[i] = v.read
	}
	told := false
	for i, reply := range l.readAll(ctx, node, reads, false) {
		v, name := views[i], l.world.Nodes[node].Name
		if reply.Type == oracle.Ok {
			progress = v.take(a, reply.Value) || progress
			continue
		}
		v.unserved, v.lacks = true, 0
		if !told && !reply.Malformed && ctx.Err() == nil {
			keys, _ := l.kind.Keys(v.read.F, v.read.Key, v.read.Value)
			l.rec.Problem(schema.FloorFinalReads.Reason("%s served no final read of %s in %s",
				name, keys[0], l.world.Timeouts.Recover).At(name))
			told = true
		}
	}
	return progress
}
