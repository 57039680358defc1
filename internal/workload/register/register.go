// Package register is the workload in which each key must behave as one variable.
package register

import (
	"encoding/json"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/schema"
)

const name = "register"

// The operations. The value of a CAS is [old, new].
var (
	Read  = workload.Operation{Workload: name, F: "read", ReadOnly: true, Returns: true}
	Write = workload.Operation{Workload: name, F: "write"}
	CAS   = workload.Operation{Workload: name, F: "cas", Optional: true}
)

// Type is the workload.
var Type = workload.Type{
	Name:       name,
	Oracle:     "linearizable-kv",
	Operations: []workload.Operation{CAS, Read, Write},
	Mix:        []schema.Weight{{F: CAS.F, Weight: 1}, {F: Read.F, Weight: 1}, {F: Write.F, Weight: 2}},
	New: func(w schema.Workload, _ json.RawMessage) workload.Generator {
		return &generator{Keyspace: workload.NewKeyspace(w.Keys, 0), mix: w.Mix}
	},
	Checks: func(json.RawMessage) workload.Checks {
		return workload.Checks{Plant: plantStaleRead, Confirm: confirm, Certify: replay}
	},
	Describe:  describe,
	Anomalies: anomalies,
}

// OldAndNew takes the value of a CAS apart.
func OldAndNew(value json.RawMessage) (old, replacement string) {
	var pair [2]json.RawMessage
	_ = json.Unmarshal(value, &pair)
	return string(pair[0]), string(pair[1])
}
