package floor

import (
	"fmt"
	"maps"
	"slices"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// finalReads follows which keys were used, and which of them were read after recovery.
type finalReads struct {
	// servedBy holds, for each key that was used, the nodes that served its final read.
	servedBy map[string]map[string]bool
	// answered holds, for each node that was asked for a final read, the keys of those that succeeded.
	answered map[string]map[string]bool
}

func newFinalReads() finalReads {
	return finalReads{map[string]map[string]bool{}, map[string]map[string]bool{}}
}

func (f finalReads) invoke(op operation) {
	if op.Final && f.answered[op.Node] == nil {
		f.answered[op.Node] = map[string]bool{}
	}
	for _, key := range slices.Concat(op.reads, op.writes) {
		if f.servedBy[key] == nil {
			f.servedBy[key] = map[string]bool{}
		}
	}
}

func (f finalReads) complete(op operation) {
	for _, key := range op.reads {
		if nodes, keys := f.servedBy[key], f.answered[op.asked]; op.Type == oracle.Ok && nodes != nil && keys != nil {
			nodes[op.Node], keys[key] = true, true
		}
	}
}

// NeedsFinals reports whether the workload has final reads.
func (t *Tracker) NeedsFinals() bool { return !t.load.NoFinalReads }

// Finals returns how many keys were used and how many the final reads covered,
// and a key or a node that they missed, if any.
func (t *Tracker) Finals() (figures map[string]int64, lack error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f, need := t.finals, t.world.Require.FinalReads
	figures = map[string]int64{"keys": int64(len(f.servedBy)), "keys_covered": 0}
	if len(f.servedBy) == 0 {
		lack = fmt.Errorf("no key was used")
	}
	keys := slices.Sorted(maps.Keys(f.servedBy))
	for _, key := range keys {
		if nodes := len(f.servedBy[key]); nodes >= need {
			figures["keys_covered"]++
		} else if lack == nil {
			lack = fmt.Errorf("%s was read at %d nodes after recovery, and must be at %d", key, nodes, need)
		}
	}
	for _, node := range slices.Sorted(maps.Keys(f.answered)) {
		at := slices.IndexFunc(keys, func(key string) bool { return !f.answered[node][key] })
		if at >= 0 && lack == nil {
			lack = schema.FloorFinalReads.
				Reason("%s served no final read of %s in %s", node, keys[at], t.world.Timeouts.Recover).At(node)
		}
	}
	return figures, lack
}
