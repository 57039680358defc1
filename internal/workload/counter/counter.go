// Package counter is the workload in which a counter holds the sum of what was added to it.
package counter

import (
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/schema"
)

const name = "counter"

// The operations. A read returns an integer.
var (
	Add  = workload.Operation{Workload: name, F: "add"}
	Read = workload.Operation{Workload: name, F: "read", ReadOnly: true, Returns: true}
)

// Type is the workload.
var Type = workload.Type{
	Name:       name,
	Oracle:     name,
	Operations: []workload.Operation{Add, Read},
	Mix:        []schema.Weight{{F: Add.F, Weight: 2}, {F: Read.F, Weight: 1}},
}
