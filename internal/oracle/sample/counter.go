package sample

import (
	"math/rand/v2"

	"github.com/thesis/thesis/pkg/oracle"
)

// Count is one linearizable counter. A third of its operations are reads.
type Count struct {
	// Least and Most bound the amount of an add.
	Least, Most int
	sum         int
}

// Ask implements System.
func (c *Count) Ask(rng *rand.Rand) (f, key string, value any) {
	if rng.IntN(3) == 0 {
		return "read", "k0", nil
	}
	return "add", "k0", c.Least + rng.IntN(c.Most-c.Least+1)
}

// Apply implements System.
func (c *Count) Apply(f, _ string, value any) (any, bool) {
	if f == "read" {
		return c.sum, true
	}
	c.sum += value.(int)
	return value, true
}

// Counter makes a valid history of n operations on a counter.
func Counter(n int) []oracle.Record {
	return Record(Shape{Seed: 1, Ops: n, Clients: 20, Info: 0.05}, &Count{Least: 1, Most: 999})
}
