package lock

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// pair is an acquire that was granted, and a later one of its key.
type pair struct{ grant, other oracle.Op }

// watch follows one key through a history's completions.
type watch struct {
	// first is its first grant, and holder the latest if that has not been released.
	first, holder *oracle.Op
	// refused is the first acquire that was invoked and refused during the hold.
	refused *oracle.Op
	// granted holds when each process invoked the acquire of its latest grant.
	granted  map[int64]int64
	refusals workload.Choice[pair]
	// mayStray says that a release with no token failed, stayed unknown or outlasted its lease.
	mayStray bool
}

// plant grants an acquire that was refused while the lock was held. A lock that makes its clients wait refuses
// none, and there two holds get one token.
func (r rules) plant(ops workload.Ops, rng *prng.Stream) workload.Planted {
	var refusals, grants workload.Choice[pair]
	watches := map[string]*watch{}
	ops(func(op oracle.Op) {
		if watches[op.Key] == nil {
			watches[op.Key] = &watch{granted: map[int64]int64{}}
		}
		switch w := watches[op.Key]; {
		case isGrant(op):
			if w.holder, w.refused, w.granted[op.Process] = &op, nil, op.Start; w.first == nil {
				w.first = &op
			} else if w.first.Process != op.Process {
				grants.Offer(rng, pair{*w.first, op})
			}
		case op.F == Release.F:
			sure := op.Type == oracle.Ok && r.inLease(w.granted[op.Process], op.End)
			w.mayStray = w.mayStray || !sure && tokenOf(op.Value) == nil
			if w.holder == nil || op.Process != w.holder.Process {
				break
			}
			if w.refused != nil && w.refused.Return < op.Invoke {
				w.refusals.Offer(rng, pair{*w.holder, *w.refused})
			}
			w.holder = nil
		case op.Type == oracle.Fail && w.holder != nil && w.refused == nil:
			if op.Invoke > w.holder.Return && r.inLease(w.holder.Start, op.End) {
				w.refused = &op
			}
		}
	})
	for _, key := range slices.Sorted(maps.Keys(watches)) {
		if w := watches[key]; w.refusals.Offered > 0 && !w.mayStray {
			refusals.Offer(rng, w.refusals.Chosen)
		}
	}
	if p := refusals.Chosen; refusals.Offered > 0 {
		const says = "the acquire #%d of %s succeeds while #%d holds it"
		return workload.Planted{
			Says:    fmt.Sprintf(says, p.other.Invoke, p.other.Key, p.grant.Invoke),
			Granted: []int64{p.other.Return},
			Values:  map[int64]json.RawMessage{p.other.Return: p.grant.Value},
		}
	} else if p := grants.Chosen; grants.Offered > 0 {
		const says = "the acquires #%d and #%d of %s return one token"
		return workload.Planted{
			Says:   fmt.Sprintf(says, p.grant.Invoke, p.other.Invoke, p.other.Key),
			Values: map[int64]json.RawMessage{p.grant.Return: []byte("1"), p.other.Return: []byte("1")},
		}
	}
	return workload.Planted{}
}
