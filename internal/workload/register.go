package workload

import (
	"encoding/json"
	"fmt"
	"strconv"
	"sync"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/pkg/schema"
)

var register = Type{
	Name:     client.Register,
	Oracle:   "linearizable-kv",
	Mix:      []schema.Weight{{F: "cas", Weight: 1}, {F: "read", Weight: 1}, {F: "write", Weight: 2}},
	Optional: []string{"cas"},
	Access:   accessOfKey,
	New: func(w schema.Workload) Generator {
		return &registers{mix: w.Mix, keys: newKeyspace(w.Keys), written: map[string]int64{}}
	},
}

type registers struct {
	mix []schema.Weight

	mu   sync.Mutex
	keys keyspace
	// last makes each written value unique.
	last int64
	// written holds each key's latest acknowledged value, which a cas expects.
	written map[string]int64
}

func (r *registers) Next(rng *prng.Stream, reader bool) client.Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	f := draw(rng, r.mix)
	if reader || f == "read" {
		return client.Request{F: "read", Key: r.keys.toRead(rng)}
	}
	key := r.keys.toWrite(rng)
	if old, ok := r.written[key]; ok && f == "cas" {
		r.last++
		return client.Request{F: f, Key: key, Value: fmt.Appendf(nil, "[%d,%d]", old, r.last)}
	}
	return r.write(key)
}

func (r *registers) write(key string) client.Request {
	r.last++
	return client.Request{F: "write", Key: key, Value: strconv.AppendInt(nil, r.last, 10)}
}

func (r *registers) Complete(req client.Request, value json.RawMessage) (json.RawMessage, error) {
	var pair [2]int64
	switch req.F {
	case "read":
		var n *int64
		if err := json.Unmarshal(value, &n); err != nil || n != nil && (*n > schema.MaxInt || *n < -schema.MaxInt) {
			return nil, fmt.Errorf("a read returned what is neither an integer nor null: `%s`", value)
		}
		return json.Marshal(n)
	case "cas":
		_ = json.Unmarshal(req.Value, &pair)
	default:
		_ = json.Unmarshal(req.Value, &pair[1])
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if req.Key != probeKey {
		r.written[req.Key], r.keys.fresh = pair[1], req.Key
	}
	return req.Value, nil
}

func (r *registers) Retire() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.keys.retire()
}

func (r *registers) Final() (reads []client.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, key := range r.keys.list() {
		reads = append(reads, client.Request{F: "read", Key: key})
	}
	return reads
}

func (r *registers) Probe() (read, write client.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return client.Request{F: "read", Key: probeKey}, r.write(probeKey)
}

func (*registers) Empty(value json.RawMessage) bool { return string(value) == "null" }
