package workload

import (
	"encoding/json"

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
