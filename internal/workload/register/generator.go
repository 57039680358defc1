package register

import (
	"encoding/json"
	"fmt"
	"sync"

	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/schema"
)

type generator struct {
	*workload.Keyspace
	mix []schema.Weight
	// written holds each key's latest acknowledged value, which a CAS expects.
	written sync.Map
}

func read(key string) workload.Request { return Read.On(key, nil) }

func (g *generator) Next(rng *prng.Stream, reader bool) workload.Request {
	f := workload.Draw(rng, g.mix)
	if reader || f == Read.F {
		return read(g.ToRead(rng))
	}
	key := g.ToWrite(rng)
	if old, ok := g.written.Load(key); ok && f == CAS.F {
		return CAS.On(key, fmt.Appendf(nil, "[%s,%s]", old, g.Unique(key)))
	}
	return g.Write(key)
}

func (g *generator) Write(key string) workload.Request { return Write.On(key, g.Unique(key)) }

func (g *generator) Lasting(*prng.Stream) workload.Request { return g.Write(g.ToWriteOnce()) }

func (g *generator) Complete(req workload.Request, value json.RawMessage) (json.RawMessage, error) {
	left := string(req.Value)
	switch req.Operation {
	case Read:
		var n *int64
		if err := json.Unmarshal(value, &n); err != nil || n != nil && (*n > schema.MaxInt || *n < -schema.MaxInt) {
			return nil, fmt.Errorf("a read returned what is neither an integer nor null: `%s`", value)
		}
		return json.Marshal(n)
	case CAS:
		_, left = OldAndNew(req.Value)
	}
	g.written.Store(req.Key, left)
	g.Acknowledge(req.Key)
	return req.Value, nil
}

func (g *generator) Final() []workload.Request { return g.Each(read) }

func (g *generator) Probe() (_, write workload.Request) {
	return read(workload.ProbeKey), g.Write(workload.ProbeKey)
}

func (*generator) Empty(value json.RawMessage) bool { return string(value) == empty }
