// Package set is the workload in which no acknowledged element of a set may be lost.
package set

import (
	"encoding/json"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/schema"
)

const name = "set"

// The operations. A read returns a list of integers.
var (
	Add  = workload.Operation{Workload: name, F: "add"}
	Read = workload.Operation{Workload: name, F: "read", ReadOnly: true, Returns: true}
)

// Type is the workload.
var Type = workload.Type{
	Name:       name,
	Oracle:     "set",
	Operations: []workload.Operation{Add, Read},
	Mix:        []schema.Weight{{F: Add.F, Weight: 4}, {F: Read.F, Weight: 1}},
	Options:    options,
	New: func(w schema.Workload, options json.RawMessage) workload.Generator {
		return generator{workload.NewKeyspace(w.Keys, size), w.Mix, rulesOf(options), &workload.Owed{}}
	},
	Checks: func(options json.RawMessage) workload.Checks {
		return workload.Checks{Plant: plantLostAdd, Confirm: rulesOf(options).confirm}
	},
	Foreign:   foreign,
	Anomalies: anomalies,
}

var anomalies = map[string]workload.Anomaly{
	"lost-add": {
		Meaning: "The system said that it had stored an element, and later did not have it.",
		F:       Read.F, Blame: "adds are missing",
	},
	"late-add": {
		Meaning: "The system said that it had taken an element, and took longer to show it than was promised.",
		F:       Read.F, Blame: "an add is overdue",
	},
	"vanished-element": {
		Meaning: "A client saw an element, and later the system did not have it.",
		F:       Read.F, Blame: "an element is gone",
	},
	"duplicate-element": {
		Meaning: "The system stored an element more often than it was asked to.",
		F:       Read.F, Blame: "an element is repeated",
	},
	"unwritten-value": workload.UnwrittenValue,
}
