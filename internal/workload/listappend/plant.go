package listappend

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// plant makes a transaction see only half of another, which only the search for
// cycles can find. Where the level allows that, or there is no place for it, it
// makes two reads disagree on an order.
func (l level) plant(history []oracle.Record, ops []oracle.Op, rng *prng.Stream) string {
	type site struct {
		reader *txn
		read   listRead
		half   *txn
		// keep is how much of the list comes before the appends of half.
		keep int
	}
	h := decodeLists(ops)
	var halves, orders []site
	for _, t := range h.txns {
		for _, r := range t.reads {
			if r.own > 0 || len(r.list) == 0 {
				continue
			}
			if len(r.list) > 1 && len(r.list) < len(h.longest[r.key]) {
				orders = append(orders, site{reader: t, read: r})
			}
			last := h.writer[workload.Member{Key: r.key, Element: r.list[len(r.list)-1]}]
			seenElsewhere := func(other listRead) bool { return other.key != r.key && other.sees(last) }
			if last != nil && last != t && slices.ContainsFunc(t.reads, seenElsewhere) {
				keep := slices.IndexFunc(r.list, func(n int64) bool { return slices.Contains(last.appends[r.key], n) })
				halves = append(halves, site{t, r, last, keep})
			}
		}
	}
	rewrite := func(s site, list []int64) {
		steps := StepsOf(s.reader.Value)
		steps[s.read.step].Value, _ = json.Marshal(list)
		history[s.reader.Return].Value = EncodeSteps(steps)
	}
	switch {
	case len(halves) > 0 && l != readCommitted:
		s := halves[rng.IntN(len(halves))]
		rewrite(s, s.read.list[:s.keep])
		return fmt.Sprintf("#%d sees an append of #%d, and misses the one to %s", s.reader.Invoke, s.half.Invoke, s.read.key)
	case len(orders) > 0:
		s := orders[rng.IntN(len(orders))]
		slices.Reverse(s.read.list)
		rewrite(s, s.read.list)
		return fmt.Sprintf("#%d reads %s in reverse", s.reader.Invoke, s.read.key)
	}
	return ""
}
