package workload

import (
	"encoding/json"
	"slices"

	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/pkg/oracle"
)

// Ops visits a history's operations in the order in which they ended, and then those that never did.
// Each call reads the history anew.
type Ops func(visit func(oracle.Op))

// Planted is a change that makes a history certainly wrong. It is zero if the history has no place for one.
type Planted struct {
	// Says tells what is then wrong.
	Says string
	// Values holds the new values of some completions, by their positions.
	Values map[int64]json.RawMessage
	// Granted holds the positions of refusals that become successes.
	Granted []int64
}

// Changes reports whether the record at a position is one of those that Apply changes.
func (p Planted) Changes(at int64) bool {
	_, replaced := p.Values[at]
	return replaced || slices.Contains(p.Granted, at)
}

// Apply changes a record, if it is one of those.
func (p Planted) Apply(r *oracle.Record) {
	if value, replaced := p.Values[r.Index]; replaced {
		r.Value = value
	}
	if slices.Contains(p.Granted, r.Index) {
		r.Type, r.Error = oracle.Ok, ""
	}
}

// Choice picks one of the things that it is offered, each as likely as any other, and keeps no more than that one.
type Choice[T any] struct {
	Chosen  T
	Offered int
}

// Offer adds one thing to choose from.
func (c *Choice[T]) Offer(rng *prng.Stream, thing T) {
	if c.Offered++; rng.IntN(c.Offered) == 0 {
		c.Chosen = thing
	}
}
