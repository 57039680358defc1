package sample

import (
	"math/rand/v2"

	"github.com/thesis/thesis/pkg/oracle"
)

// IDs gives out 64-bit integers that never repeat.
type IDs struct{ last int64 }

// Ask implements System.
func (*IDs) Ask(*rand.Rand) (f, key string, value any) { return "generate", "", nil }

// Apply implements System.
func (s *IDs) Apply(string, string, any) (any, bool) {
	s.last++
	return 1<<62 + s.last, true
}

// UniqueIDs is a valid history of n operations.
func UniqueIDs(n int) []oracle.Record {
	return Record(Shape{Seed: 1, Ops: n, Clients: 20, Info: 0.05}, &IDs{})
}
