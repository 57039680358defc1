// Package sample makes up histories, for the tests and benchmarks of the checkers.
// The same arguments always give the same history.
package sample

import (
	"bytes"
	"encoding/json"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// Shape says how large and how unlucky a history is.
type Shape struct {
	Seed         uint64
	Ops, Clients int
	// Info is the share of operations whose answer is lost. Half of those take effect.
	Info float64
}

// System is a correct system, and the clients' choice of what to ask it.
type System interface {
	// Ask chooses an operation.
	Ask(rng *rand.Rand) (f, key string, value any)
	// Apply carries it out at one instant, and reports whether it succeeded.
	Apply(f, key string, value any) (result any, ok bool)
}

// Record runs clients against a system, interleaved at random.
func Record(shape Shape, system System) []oracle.Record {
	type client struct {
		invoke        *oracle.Record
		value, result any
		outcome       oracle.Type
	}
	rng := rand.New(rand.NewPCG(shape.Seed, 0))
	records := make([]oracle.Record, 0, 2*shape.Ops)
	add := func(r oracle.Record, kind oracle.Type, value any) *oracle.Record {
		r.Index, r.Time, r.Type, r.Value = int64(len(records)), 1000*int64(len(records)), kind, JSON(value)
		records = append(records, r)
		return &r
	}
	clients := make([]client, shape.Clients)
	for invoked := 0; len(records) < 2*shape.Ops; {
		process := rng.IntN(len(clients))
		switch c := &clients[process]; {
		case c.invoke == nil && invoked < shape.Ops:
			r := oracle.Record{Process: int64(process), Node: "n1"}
			r.F, r.Key, c.value = system.Ask(rng)
			c.invoke = add(r, oracle.Invoke, c.value)
			invoked++
		case c.invoke == nil:
		case c.outcome != "":
			add(*c.invoke, c.outcome, c.result)
			*c = client{}
		case rng.Float64() < shape.Info:
			if c.outcome, c.result = oracle.Info, c.value; rng.IntN(2) == 0 {
				system.Apply(c.invoke.F, c.invoke.Key, c.value)
			}
		default:
			c.outcome, c.result = oracle.Fail, c.value
			if result, ok := system.Apply(c.invoke.F, c.invoke.Key, c.value); ok {
				c.outcome, c.result = oracle.Ok, result
			}
		}
	}
	return records
}

// Rounds is how many histories a test tries: n, or a tenth of that with -short.
func Rounds(n uint64) uint64 {
	if testing.Short() {
		return n / 10
	}
	return n
}

// JSON encodes a value that is known to have an encoding.
func JSON(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

// Lines writes records as JSON Lines.
func Lines(records []oracle.Record) []byte {
	var out []byte
	for _, r := range records {
		out = append(append(out, JSON(r)...), '\n')
	}
	return out
}

// Ops reads a history that is known to be well formed.
func Ops(text []byte) []*history.Op {
	ops, _, err := history.Read(bytes.NewReader(text), math.MaxInt64)
	if err != nil {
		panic(err)
	}
	return ops
}
