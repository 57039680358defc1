package set

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// plantLostAdd takes an acknowledged element out of a final read.
func plantLostAdd(history []oracle.Record, ops []oracle.Op, rng *prng.Stream) string {
	type site struct {
		read    *oracle.Op
		element int64
	}
	var sites []site
	adds := addsOf(ops)
	for i, read := range ops {
		if !read.Final || read.Type != oracle.Ok {
			continue
		}
		for _, element := range workload.Integers(read.Value) {
			add := adds[workload.Member{Key: read.Key, Element: element}]
			if add.Type == oracle.Ok && add.Return < read.Invoke {
				sites = append(sites, site{&ops[i], element})
			}
		}
	}
	if len(sites) == 0 {
		return ""
	}
	s := sites[rng.IntN(len(sites))]
	kept := slices.DeleteFunc(workload.Integers(s.read.Value), func(n int64) bool { return n == s.element })
	history[s.read.Return].Value, _ = json.Marshal(kept)
	return fmt.Sprintf("the final read #%d of %s lacks the acknowledged element %d", s.read.Invoke, s.read.Key, s.element)
}
