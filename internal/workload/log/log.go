// Package log is the workload in which every reader finds one value at each offset of a log.
package log

import (
	"encoding/json"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

const name = "log"

// The operations. A send returns its offset. A poll has an offset, and returns [offset, value] pairs from there on.
var (
	Poll = workload.Operation{Workload: name, F: "poll", ReadOnly: true, Returns: true}
	Send = workload.Operation{Workload: name, F: "send", Returns: true}
)

// Type is the workload.
var Type = workload.Type{
	Name:       name,
	Oracle:     name,
	Operations: []workload.Operation{Poll, Send},
	Mix:        []schema.Weight{{F: Poll.F, Weight: 1}, {F: Send.F, Weight: 1}},
	Options:    options,
	New:        newGenerator,
	Checks: func(options json.RawMessage) workload.Checks {
		return workload.Checks{Plant: plantLostSend, Confirm: rulesOf(options).confirm}
	},
	Foreign:   foreign,
	Floors:    func(schema.Workload) []workload.Floor { return []workload.Floor{recordsPolled} },
	Describe:  describe,
	Anomalies: anomalies,
	Chart:     chart,
}

// recordsPolled keeps a load whose polls were all empty, and so could skip nothing, from passing.
var recordsPolled = workload.Floor{
	Figure: "polls_with_records",
	What:   "polls that returned a record",
	Hint:   "see that a poll returns what was sent, or lengthen the duration if records are slow to show",
	Counts: func(r oracle.Record) bool {
		return r.F == Poll.F && r.Type == oracle.Ok && workload.HasElements(r.Value)
	},
}
