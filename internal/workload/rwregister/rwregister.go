// Package rwregister is the model of transactions that read and write registers, which only thesis check has.
package rwregister

import (
	"encoding/json"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/isolation"
	"github.com/thesis/thesis/pkg/oracle"
)

const name = "rw-register"

// Type is the model.
var Type = workload.Type{
	Name:    name,
	Oracle:  name,
	Options: []workload.Option{isolation.Option},
	Checks: func(options json.RawMessage) workload.Checks {
		return workload.Checks{Confirm: level(isolation.RulesOf(options)).confirm}
	},
	Foreign:  foreign,
	Describe: describe,
	Anomalies: isolation.Anomalies(map[string]workload.Anomaly{
		"cyclic-versions": {Meaning: "Each of these writes replaced another of them, so none can have come first."},
		"future-read":     {Meaning: "A transaction read a value that it had not yet written."},
		"lost-update":     {Meaning: "Two transactions replaced the same value, so one overwrote the other unseen."},
	}),
}

func describe(op oracle.Op) (phrases []string) {
	for _, step := range isolation.Steps(op) {
		if step.F == "read" {
			phrases = append(phrases, workload.Phrase(step))
		} else {
			phrases = append(phrases, "write "+string(step.Value)+" to "+step.Key)
		}
	}
	return phrases
}
