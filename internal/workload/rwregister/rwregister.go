// Package rwregister is the model of transactions that read and write registers, which only thesis check has.
package rwregister

import (
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/schema"
)

const name = "rw-register"

// Type is the workload.
var Type = workload.Type{
	Name:       name,
	Oracle:     name,
	Operations: []workload.Operation{},
	Mix:        []schema.Weight{},
}
