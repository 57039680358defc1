// Package workload decides what the clients ask.
package workload

import (
	"encoding/json"
	"fmt"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/text/suggest"
	"github.com/thesis/thesis/pkg/schema"
)

var types = []Type{
	register,
	set,
	listAppend,
}

// Type is one workload.
type Type struct {
	Name string
	// Oracle judges its histories, and cannot be left out.
	Oracle string
	// Mix lists its operations, sorted, with their default weights.
	Mix []schema.Weight
	// Optional lists the operations that a client may lack.
	Optional []string
	// Levels lists what its consistency may be, with the default last.
	Levels []string
	// Access says which keys an operation reads and which it writes.
	Access func(f, key string, value json.RawMessage) (reads, writes []string)
	New    func(schema.Workload) Generator
}

// Generator makes the operations of one world. It is safe for concurrent use.
type Generator interface {
	// Next returns an operation, which writes nothing if the client is a reader.
	Next(rng *prng.Stream, reader bool) client.Request
	// Complete checks a successful reply, learns from it, and returns the value
	// for the history.
	Complete(req client.Request, value json.RawMessage) (json.RawMessage, error)
	// Retire ends the writes to some keys, so that no later write can cover a lost one.
	Retire()
	// Final returns a read of every key that was used.
	Final() []client.Request
	// Probe returns a read and a new write of a key that the load never uses.
	Probe() (read, write client.Request)
	// Empty reports whether the completed value of a probe's read shows no data.
	Empty(value json.RawMessage) bool
}

// Accumulator is a Generator whose writes all stay in sight.
type Accumulator interface {
	// Shows reports whether the completed value of a probe's read holds a probe's write.
	Shows(value json.RawMessage, write client.Request) bool
}

// Kinds names an operation as a mix does. A transaction can be of two kinds at once.
func Kinds(f string, reads, writes []string) (kinds []string) {
	if f != client.FTxn {
		return []string{f}
	}
	if len(reads) > 0 {
		kinds = append(kinds, "read")
	}
	if len(writes) > 0 {
		kinds = append(kinds, "append")
	}
	return kinds
}

// Lookup finds a workload by name.
func Lookup(name string) (Type, error) {
	names := make([]string, len(types))
	for i, t := range types {
		if t.Name == name {
			return t, nil
		}
		names[i] = t.Name
	}
	return Type{}, fmt.Errorf("unknown workload type %q%s", name, suggest.For(name, names))
}

// draw picks an operation by weight.
func draw(rng *prng.Stream, mix []schema.Weight) string {
	total := 0
	for _, w := range mix {
		total += w.Weight
	}
	left := rng.IntN(total)
	for _, w := range mix[:len(mix)-1] {
		if left -= w.Weight; left < 0 {
			return w.F
		}
	}
	return mix[len(mix)-1].F
}
