package bank

import (
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// overdraftEvery is how seldom a transfer asks for more than its account is believed to hold.
const overdraftEvery = 10

var _ workload.Reckoner = (*generator)(nil)

type generator struct {
	mix     []schema.Weight
	opening []int64
	// plain is the amount of the plain transfer, which goes either way between accounts 0 and 1.
	plain int64

	mu sync.Mutex
	// believed is the latest read, with the transfers that have been acknowledged since.
	believed []int64
	caution  caution
	// ledger has the transfers that have ended, of which so many were acknowledged.
	ledger       ledger
	acknowledged int
	// met numbers the different answers that Lacks has been given.
	met map[string]int
}

func newGenerator(mix []schema.Weight, r rules) *generator {
	opening := r.opening()
	plain := max(1, opening[0]/3)
	return &generator{
		mix: mix, opening: opening, plain: plain, believed: slices.Clone(opening),
		caution: newCaution(len(opening), opening[0], plain), ledger: newLedger(named(opening)), met: map[string]int{},
	}
}

func transfer(m Move) workload.Request {
	value, _ := json.Marshal(m)
	return Transfer.On("", value)
}

func (g *generator) Open() workload.Request {
	value, _ := json.Marshal(g.opening)
	return Open.On("", value)
}

func (g *generator) Next(rng *prng.Stream, reader bool) workload.Request {
	if workload.Draw(rng, g.mix) == Read.F || reader {
		return Read.On("", nil)
	}
	return g.transfer(rng, rng.IntN(overdraftEvery) == 0)
}

func (g *generator) Lasting(rng *prng.Stream) workload.Request { return g.transfer(rng, false) }

// transfer takes any part of a balance, so two at once often ask for more than there is. Rich accounts pay more often.
func (g *generator) transfer(rng *prng.Stream, overdraw bool) workload.Request {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.caution.mayVary(rng) {
		if from := int64(rng.IntN(2)); overdraw || g.believed[from] >= 2*g.plain {
			return transfer(Move{from, 1 - from, g.plain})
		}
		return transfer(g.funded())
	}
	n, balance := len(g.opening), g.opening[0]
	from := rng.IntN(n)
	if other := rng.IntN(n); g.believed[other] > g.believed[from] {
		from = other
	}
	held := min(max(g.believed[from], 1), int64(n)*balance)
	m := Move{int64(from), int64((from + 1 + rng.IntN(n-1)) % n), 1 + int64(rng.Uint64()%uint64(held))}
	if overdraw {
		m.Amount = held + 1 + m.Amount/10
	}
	return transfer(m)
}

// funded is the plain transfer from the richer of its accounts or, if neither could pay, from the richest of all.
func (g *generator) funded() Move {
	among := g.believed[:2]
	if slices.Max(among) < g.plain {
		among = g.believed
	}
	from := int64(slices.Index(among, slices.Max(among)))
	if from == 0 {
		return Move{from, 1, g.plain}
	}
	return Move{from, 0, g.plain}
}

func (g *generator) Write(string) workload.Request {
	g.mu.Lock()
	defer g.mu.Unlock()
	return transfer(g.funded())
}

// Then obliges nothing. It is how the generator learns which client had which outcome.
func (g *generator) Then(
	rng *prng.Stream, req workload.Request, ended oracle.Type, _ json.RawMessage,
) (_ workload.Request, _ time.Duration, ok bool) {
	if req.Operation == Transfer {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.caution.ended(rng, ended); ended == oracle.Info {
			g.ledger.doubtful[entryOf(req.Value)]++
		}
	}
	return workload.Request{}, 0, false
}

func (g *generator) Freeze([]string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.caution.disturb()
}

func (g *generator) Complete(req workload.Request, value json.RawMessage) (json.RawMessage, error) {
	switch req.Operation {
	case Read:
		recorded, list, err := tidy(value)
		if len(list) == len(g.opening) {
			g.mu.Lock()
			defer g.mu.Unlock()
			g.believed = list
		}
		return recorded, err
	case Transfer:
		m, e := MoveOf(req.Value), entryOf(req.Value)
		g.mu.Lock()
		defer g.mu.Unlock()
		g.believed[m.From] -= m.Amount
		g.believed[m.To] += m.Amount
		e.applyTo(g.ledger.certain)
		g.acknowledged++
	}
	return req.Value, nil
}

func (*generator) Final() []workload.Request { return []workload.Request{Read.On("", nil)} }

// Probe has no write, since every transfer shows in the balances.
func (*generator) Probe() (read, write workload.Request) { return Read.On("", nil), workload.Request{} }

func (g *generator) Empty(value json.RawMessage) bool { return string(value) == string(g.Open().Value) }

func (*generator) Shows(json.RawMessage, workload.Request) bool { return false }

// AddsUp reports whether some balances may be up to date.
func (g *generator) AddsUp(value json.RawMessage) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.addsUp(value)
}

func (g *generator) addsUp(value json.RawMessage) bool {
	return g.ledger.refute(amountsOf(oracle.Op{Value: value}), glanceWork) != nil
}

// Follows reports whether one transfer is all that parts two answers.
func (*generator) Follows(before json.RawMessage, write workload.Request, after json.RawMessage) bool {
	balances := amountsOf(oracle.Op{Value: before})
	entryOf(write.Value).applyTo(balances)
	return !differ(balances, amountsOf(oracle.Op{Value: after}))
}

// Lacks can tell only whether balances add up, and not which transfers they lack. So it counts all of them, less one
// for each different answer so far, and a node that works off a backlog is seen to make progress. Stale balances may
// add up by chance, so none are believed the first time: the wait then sees them stand still.
func (g *generator) Lacks(_ workload.Request, value json.RawMessage) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	if value == nil {
		return g.acknowledged
	}
	number, met := g.met[string(value)]
	if !met {
		number = len(g.met)
		g.met[string(value)] = number
	} else if g.addsUp(value) {
		return 0
	}
	return max(1, g.acknowledged-number)
}
