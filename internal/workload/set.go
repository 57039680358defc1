package workload

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/pkg/schema"
)

// setSize is about how many adds a set gets before it retires.
const setSize = 128

var set = Type{
	Name:   client.Set,
	Oracle: "set",
	Mix:    []schema.Weight{{F: "add", Weight: 4}, {F: "read", Weight: 1}},
	Access: accessOfKey,
	New:    func(w schema.Workload) Generator { return &sets{collections{mix: w.Mix, keys: newKeyspace(w.Keys)}} },
}

type sets struct{ collections }

func (s *sets) Next(rng *prng.Stream, reader bool) client.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	if draw(rng, s.mix) == "read" || reader {
		return client.Request{F: "read", Key: s.keys.toRead(rng)}
	}
	req := client.Request{F: "add", Key: s.keys.toWrite(rng), Value: s.element()}
	s.keys.age(s.last, setSize)
	return req
}

func (s *sets) Complete(req client.Request, value json.RawMessage) (json.RawMessage, error) {
	if req.F == "add" {
		s.acknowledge(req.Key)
		return req.Value, nil
	}
	elements, ok := elementsOf(value)
	if !ok {
		return nil, fmt.Errorf("a read returned what is not a list of integers: `%s`", value)
	}
	slices.Sort(elements)
	return json.Marshal(elements)
}

func (s *sets) Final() (reads []client.Request) {
	for _, key := range s.used() {
		reads = append(reads, client.Request{F: "read", Key: key})
	}
	return reads
}

func (s *sets) Probe() (read, write client.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return client.Request{F: "read", Key: probeKey}, client.Request{F: "add", Key: probeKey, Value: s.element()}
}

func (*sets) Empty(value json.RawMessage) bool { return string(value) == "[]" }

func (*sets) Shows(value json.RawMessage, write client.Request) bool {
	return holds(value, write.Value)
}
