// Package uniqueids is the workload in which no id is given out twice.
package uniqueids

import (
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/schema"
)

const name = "unique-ids"

// Generate returns any JSON value.
var Generate = workload.Operation{Workload: name, F: "generate", Returns: true}

// Type is the workload.
var Type = workload.Type{
	Name:       name,
	Oracle:     name,
	Operations: []workload.Operation{Generate},
	Mix:        []schema.Weight{{F: Generate.F, Weight: 1}},
}
