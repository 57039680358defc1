// Package uniqueids is the workload in which no id is given out twice.
package uniqueids

import (
	"encoding/json"
	"strings"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

const name = "unique-ids"

// Generate returns any JSON value.
var Generate = workload.Operation{Workload: name, F: "generate", Returns: true}

// ids is the key that every operation counts as reading and writing. No request or record has it.
var ids = []string{"ids"}

// Type is the workload.
var Type = workload.Type{
	Name:         name,
	Oracle:       name,
	Operations:   []workload.Operation{Generate},
	Mix:          []schema.Weight{{F: Generate.F, Weight: 1}},
	Access:       func(string, string, json.RawMessage) (reads, writes []string) { return ids, ids },
	NoFinalReads: true,
	New:          func(schema.Workload, json.RawMessage) workload.Generator { return generator{} },
	Checks:       func(json.RawMessage) workload.Checks { return workload.Checks{Plant: plant, Confirm: confirm} },
	Foreign:      foreign,
	Floors:       floors,
	Describe:     describe,
	Anomalies: map[string]workload.Anomaly{"duplicate-id": {
		Meaning: "The system gave out the same id twice.", F: Generate.F, Blame: "this id was taken",
	}},
	Chart: chart,
}

// floors keeps the load going until a counter that has begun again is past the ids that the boot's probes took,
// which are not in the history. Those are at most two for each client.
func floors(w schema.Workload) []workload.Floor {
	return []workload.Floor{{
		Figure: "after_recovery", What: "generate operations after recovery", Recovered: true, Least: 4 * w.Clients,
		Hint:   "raise workload.rate or timeouts.window, or lower workload.clients",
		Counts: func(r oracle.Record) bool { return r.Type == oracle.Ok },
	}}
}

func describe(op oracle.Op) []string {
	if op.F != Generate.F || op.Type != oracle.Ok {
		return nil
	}
	return []string{strings.TrimSpace(op.F+" "+op.Key) + " → " + string(op.Value)}
}
