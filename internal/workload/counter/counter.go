// Package counter is the workload in which a counter holds the sum of what was added to it.
package counter

import (
	"encoding/json"
	"time"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/schema"
)

const name = "counter"

// The operations. A read returns an integer.
var (
	Add  = workload.Operation{Workload: name, F: "add"}
	Read = workload.Operation{Workload: name, F: "read", ReadOnly: true, Returns: true}
)

// The levels of consistency.
const (
	linearizable = "linearizable"
	eventual     = "eventual"
)

// Type is the workload.
var Type = workload.Type{
	Name:       name,
	Oracle:     name,
	Operations: []workload.Operation{Add, Read},
	Mix:        []schema.Weight{{F: Add.F, Weight: 2}, {F: Read.F, Weight: 1}},
	Options: []workload.Option{{
		Name:    "consistency",
		Usage:   "the `level` for counter: linearizable (the default) or eventual",
		Default: linearizable,
		Choices: []string{linearizable, eventual},
	}, workload.Within},
	New: func(w schema.Workload, _ json.RawMessage) workload.Generator { return newGenerator(w) },
	Checks: func(options json.RawMessage) workload.Checks {
		return workload.Checks{Plant: plantLostAdd, Confirm: rulesOf(options).confirm}
	},
	Foreign:   foreign,
	Anomalies: anomalies,
	Chart:     chart,
}

// rules are the options of one world or history.
type rules struct {
	eventual bool
	within   time.Duration
}

func rulesOf(options json.RawMessage) rules {
	var o struct{ Consistency string }
	_ = json.Unmarshal(options, &o)
	return rules{o.Consistency == eventual, workload.WithinOf(options)}
}

var anomalies = map[string]workload.Anomaly{
	"lost-add": {
		Meaning: "The system said that it had counted an add, and in the end had not.",
		F:       Read.F, Blame: "adds are missing",
	},
	"overcount": {
		Meaning: "The counter held more than clients had tried to add, as when a retry is counted twice.",
		F:       Read.F, Blame: "it counts too much",
	},
	"impossible-sum": {
		Meaning: "The counter ended at a value that its adds cannot make, so one was lost, repeated or changed.",
		F:       Read.F, Blame: "no adds make this sum",
	},
	"stale-read": {
		Meaning: "A read did not count an add that the system had acknowledged before the read began.",
		F:       Read.F, Blame: "adds are missing",
	},
	"backward-read": {
		Meaning: "A read did not count an add that an earlier read had counted.",
		F:       Read.F, Blame: "it goes back",
	},
	"late-add": {
		Meaning: "The system said that it had taken an add, and took longer to count it than was promised.",
		F:       Read.F, Blame: "an add is overdue",
	},
}
