package register

import (
	"encoding/json"
	"fmt"

	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/pkg/oracle"
)

// plantStaleRead makes one read return a value that had certainly been
// replaced: its write ended before another began, which ended before the read began.
func plantStaleRead(history []oracle.Record, ops []oracle.Op, rng *prng.Stream) string {
	type site struct{ read, stale *oracle.Op }
	var sites []site
	// By the position of each record: the operation, and the last write on its key to end before its invoke.
	opAt, endedBefore := make([]*oracle.Op, len(history)), make([]*oracle.Op, len(history))
	for i := range ops {
		if op := &ops[i]; op.Type == oracle.Ok {
			opAt[op.Invoke], opAt[op.Return] = op, op
		}
	}
	lastEnded := map[string]*oracle.Op{}
	for at, op := range opAt {
		switch {
		case op == nil:
		case int64(at) == op.Invoke:
			endedBefore[at] = lastEnded[op.Key]
		case op.F != Read.F:
			lastEnded[op.Key] = op
		case endedBefore[op.Invoke] != nil && endedBefore[endedBefore[op.Invoke].Invoke] != nil:
			sites = append(sites, site{op, endedBefore[endedBefore[op.Invoke].Invoke]})
		}
	}
	if len(sites) == 0 {
		return ""
	}
	s := sites[rng.IntN(len(sites))]
	stale := effectOf(*s.stale).leaves
	history[s.read.Return].Value = json.RawMessage(stale)
	return fmt.Sprintf("the read #%d of %s returns the replaced value %s", s.read.Invoke, s.read.Key, stale)
}
