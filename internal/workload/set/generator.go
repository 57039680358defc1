package set

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/schema"
)

// size is about how many adds a set gets before it is frozen.
const size = 128

type generator struct {
	*workload.Keyspace
	mix []schema.Weight
	rules
	owed *workload.Owed
}

func read(key string) workload.Request { return Read.On(key, nil) }

func (g generator) Next(rng *prng.Stream, reader bool) workload.Request {
	if workload.Draw(rng, g.mix) == Read.F || reader {
		return read(g.ToRead(rng))
	}
	return g.Lasting(rng)
}

func (g generator) Write(key string) workload.Request { return Add.On(key, g.Unique(key)) }

func (g generator) Lasting(rng *prng.Stream) workload.Request { return g.Write(g.ToWrite(rng)) }

func (g generator) Complete(req workload.Request, value json.RawMessage) (json.RawMessage, error) {
	if req.Operation == Add {
		g.Acknowledge(req.Key)
		g.owed.Add(req.Key, workload.Integer(req.Value))
		return req.Value, nil
	}
	elements, ok := workload.Elements(value)
	if !ok {
		return nil, fmt.Errorf("a read returned what is not a list of integers: `%s`", value)
	}
	if g.seenStays {
		g.owed.Add(req.Key, elements...)
	}
	slices.Sort(elements)
	return json.Marshal(elements)
}

func (g generator) Final() []workload.Request { return g.Each(read) }

func (g generator) Probe() (_, write workload.Request) {
	return read(workload.ProbeKey), g.Write(workload.ProbeKey)
}

func (generator) Empty(value json.RawMessage) bool { return string(value) == "[]" }

func (generator) Shows(value json.RawMessage, write workload.Request) bool {
	return workload.Holds(value, write.Value)
}

func (g generator) Lacks(read workload.Request, value json.RawMessage) int {
	return g.owed.Lacks(read.Key, workload.Integers(value))
}
