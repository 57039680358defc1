package register

import (
	"encoding/json"
	"fmt"
	"sort"

	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// plantStaleRead makes one read return a value that had certainly been
// replaced: its write ended before another began, which ended before the read began.
func plantStaleRead(ops workload.Ops, rng *prng.Stream) workload.Planted {
	type write struct {
		invoke, end int64
		leaves      string
	}
	type site struct {
		read  oracle.Op
		stale string
	}
	var sites workload.Choice[site]
	// writes holds each key's acknowledged writes, in the order in which they ended.
	writes := map[string][]write{}
	ops(func(op oracle.Op) {
		ended := writes[op.Key]
		lastBefore := func(at int64) int {
			return sort.Search(len(ended), func(i int) bool { return ended[i].end > at }) - 1
		}
		switch {
		case op.Type != oracle.Ok:
		case op.F != Read.F:
			writes[op.Key] = append(ended, write{op.Invoke, op.Return, effectOf(op).leaves})
		case lastBefore(op.Invoke) >= 0:
			if stale := lastBefore(ended[lastBefore(op.Invoke)].invoke); stale >= 0 {
				sites.Offer(rng, site{op, ended[stale].leaves})
			}
		}
	})
	if sites.Offered == 0 {
		return workload.Planted{}
	}
	s := sites.Chosen
	return workload.Planted{
		Says:   fmt.Sprintf("the read #%d of %s returns the replaced value %s", s.read.Invoke, s.read.Key, s.stale),
		Values: map[int64]json.RawMessage{s.read.Return: json.RawMessage(s.stale)},
	}
}
