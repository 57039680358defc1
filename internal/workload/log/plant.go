package log

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// plantLostSend takes an acknowledged record out of a final poll. A shorter page would be no violation,
// so where that record is the last, it empties the page.
func plantLostSend(ops workload.Ops, rng *prng.Stream) workload.Planted {
	type site struct {
		poll oracle.Op
		at   int
	}
	var sites workload.Choice[site]
	acknowledgedAt := map[workload.Member]int64{}
	ops(func(op oracle.Op) {
		if op.F != Send.F && !op.Final {
			return
		}
		for i, told := range toldBy(op) {
			offset := workload.Member{Key: op.Key, Element: told.offset}
			if op.F == Send.F {
				acknowledgedAt[offset] = op.Return
			} else if at, ok := acknowledgedAt[offset]; ok && at < op.Invoke {
				sites.Offer(rng, site{op, i})
			}
		}
	})
	if sites.Offered == 0 {
		return workload.Planted{}
	}
	poll, at := sites.Chosen.poll, sites.Chosen.at
	page, _ := decodePage(poll.Value)
	says := fmt.Sprintf("a final poll of %s lacks the acknowledged record at offset %d", poll.Key, page[at][0])
	if page = slices.Delete(page, at, at+1); at == len(page) {
		page = page[:0]
	}
	value, _ := json.Marshal(page)
	return workload.Planted{Says: says, Values: map[int64]json.RawMessage{poll.Return: value}}
}
