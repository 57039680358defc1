package set

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// plantLostAdd takes an acknowledged element out of every final read of its key.
func plantLostAdd(ops workload.Ops, rng *prng.Stream) workload.Planted {
	var sites workload.Choice[workload.Member]
	var finals []oracle.Op
	acknowledgedAt := map[workload.Member]int64{}
	ops(func(op oracle.Op) {
		switch {
		case op.Type != oracle.Ok:
		case op.F == Add.F:
			acknowledgedAt[workload.Member{Key: op.Key, Element: workload.Integer(op.Value)}] = op.Return
		case op.Final:
			finals = append(finals, op)
			for _, element := range workload.Integers(op.Value) {
				m := workload.Member{Key: op.Key, Element: element}
				if at, ok := acknowledgedAt[m]; ok && at < op.Invoke {
					sites.Offer(rng, m)
				}
			}
		}
	})
	if sites.Offered == 0 {
		return workload.Planted{}
	}
	lost, values := sites.Chosen, map[int64]json.RawMessage{}
	for _, read := range finals {
		if read.Key == lost.Key {
			kept := slices.DeleteFunc(workload.Integers(read.Value), func(n int64) bool { return n == lost.Element })
			values[read.Return], _ = json.Marshal(kept)
		}
	}
	says := fmt.Sprintf("each final read of %s lacks the acknowledged element %d", lost.Key, lost.Element)
	return workload.Planted{Says: says, Values: values}
}
