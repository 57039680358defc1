package counter

import (
	"encoding/json"
	"fmt"
	"strconv"
	"sync"

	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/schema"
)

const (
	// size is about how many adds a counter gets before it is frozen.
	size = 128
	// mostUnknown is how many adds of unknown outcome freeze it sooner.
	mostUnknown = 2
	// The amounts are from 1 to mostAdded, a prime that leaves each number a cube of its own. With
	// so many different ones, adds of unknown outcome seldom come to just what was lost.
	mostAdded = 983
)

// ledger is what the clients know of one counter.
type ledger struct {
	// owed is the sum of the acks adds that were acknowledged.
	owed, acks int64
	unknown    []int64
}

type generator struct {
	*workload.Keyspace
	mix []schema.Weight

	mu      sync.Mutex
	ledgers map[string]ledger
	probes  probes
}

func newGenerator(w schema.Workload) *generator {
	return &generator{Keyspace: workload.NewKeyspace(w.Keys, size), mix: w.Mix, ledgers: map[string]ledger{}}
}

func read(key string) workload.Request { return Read.On(key, nil) }

func add(key string, amount int64) workload.Request {
	return Add.On(key, strconv.AppendInt(nil, amount, 10))
}

func (g *generator) Next(rng *prng.Stream, reader bool) workload.Request {
	if workload.Draw(rng, g.mix) == Read.F || reader {
		return read(g.ToRead(rng))
	}
	return g.Lasting(rng)
}

func (g *generator) Write(key string) workload.Request {
	n := workload.Integer(g.Unique(key)) % mostAdded
	// Cubes keep the amounts of any few adds in a row from having a simple sum.
	return add(key, 1+n*n*n%mostAdded)
}

func (g *generator) Lasting(rng *prng.Stream) workload.Request { return g.Write(g.ToWrite(rng)) }

func (g *generator) Complete(req workload.Request, value json.RawMessage) (json.RawMessage, error) {
	if req.Operation == Read {
		n, ok := countOf(value)
		if !ok {
			return nil, fmt.Errorf("a read returned what is not an integer: `%s`", value)
		}
		return strconv.AppendInt(nil, n, 10), nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.probes.spend(req) {
		l := g.ledgers[req.Key]
		l.owed, l.acks = l.owed+workload.Integer(req.Value), l.acks+1
		g.ledgers[req.Key] = l
		g.Acknowledge(req.Key)
	}
	return req.Value, nil
}

func (g *generator) Unknown(req workload.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if req.Operation == Add && !g.probes.spend(req) {
		l := g.ledgers[req.Key]
		l.unknown = append(l.unknown, workload.Integer(req.Value))
		if g.ledgers[req.Key] = l; len(l.unknown) >= mostUnknown {
			g.Retire(req.Key)
		}
	}
}

func (g *generator) Final() []workload.Request { return g.Each(read) }

func (g *generator) Probe() (_, write workload.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.probes.look(), g.probes.next()
}

func (*generator) Empty(value json.RawMessage) bool { return string(value) == "0" }

func (g *generator) Shows(value json.RawMessage, write workload.Request) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.probes.shows(workload.Integer(value), write)
}

// Lacks estimates the adds that a sum lacks from their mean. It is 0 only for a sum that the
// acknowledged adds and some of the unknown ones make, or one so high that no wait can mend it.
func (g *generator) Lacks(read workload.Request, value json.RawMessage) int {
	g.mu.Lock()
	l := g.ledgers[read.Key]
	g.mu.Unlock()
	if value == nil || l.acks == 0 {
		return int(l.acks)
	}
	extra := workload.Integer(value) - l.owed
	if extra < 0 {
		return int(min(l.acks, 1+(min(-extra, l.owed)-1)*l.acks/l.owed))
	}
	if made, err := makes(l.unknown, extra); made || err != nil || extra > sum(l.unknown) {
		return 0
	}
	return 1
}
