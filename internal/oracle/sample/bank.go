package sample

import (
	"bytes"
	"math/rand/v2"

	"github.com/thesis/thesis/pkg/oracle"
)

// plainAmount is that of the transfers between accounts 0 and 1 which the workload sends while it is in doubt.
const plainAmount = 33

type transfer struct {
	From   int `json:"from"`
	To     int `json:"to"`
	Amount int `json:"amount"`
}

// accounts is a bank. A third of its operations are reads, and a fifth of its transfers are plain.
type accounts [5]int

func (a *accounts) Ask(rng *rand.Rand) (f, key string, value any) {
	from := rng.IntN(len(a))
	switch {
	case rng.IntN(3) == 0:
		return "read", "", nil
	case rng.IntN(5) == 0:
		return "transfer", "", transfer{from % 2, 1 - from%2, plainAmount}
	}
	return "transfer", "", transfer{from, (from + 1 + rng.IntN(len(a)-1)) % len(a), 1 + rng.IntN(a[from]+1)}
}

func (a *accounts) Apply(f, _ string, value any) (any, bool) {
	if f == "read" {
		return *a, true
	}
	t := value.(transfer)
	if a[t.From] < t.Amount {
		return nil, false
	}
	a[t.From] -= t.Amount
	a[t.To] += t.Amount
	return value, true
}

// Bank is a valid history of n operations, and then a final read. About 5% are unknown: as under the workload,
// a score of varied transfers, and otherwise plain ones.
func Bank(n int) []oracle.Record {
	const varied = 20
	bank := &accounts{100, 100, 100, 100, 100}
	records := Record(Shape{Seed: 1, Ops: n, Clients: 20}, bank)
	forth, back := JSON(transfer{0, 1, plainAmount}), JSON(transfer{1, 0, plainAmount})
	ended := 0
	for i := range records {
		if r := &records[i]; r.F == "transfer" && r.Type != oracle.Invoke {
			plain := bytes.Equal(r.Value, forth) || bytes.Equal(r.Value, back)
			if ended++; plain && ended%8 < 3 || ended <= varied {
				r.Type = oracle.Info
			}
		}
	}
	for _, r := range []oracle.Record{{Type: oracle.Invoke}, {Type: oracle.Ok, Value: JSON(bank)}} {
		r.Index, r.Time, r.F, r.Node, r.Final = int64(len(records)), 1000*int64(len(records)), "read", "n1", true
		records = append(records, r)
	}
	return records
}
