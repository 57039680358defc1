// Package register is the workload in which each key must behave as one variable.
package register

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/schema"
)

const name = "register"

// The operations. The value of a CAS is [old, new].
var (
	Read  = workload.Operation{Workload: name, F: "read", ReadOnly: true, Returns: true}
	Write = workload.Operation{Workload: name, F: "write"}
	CAS   = workload.Operation{Workload: name, F: "cas", Optional: true, Declines: workload.Mismatch}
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
	Checks:    checks,
	Foreign:   foreign,
	Describe:  describe,
	Anomalies: anomalies,
}

// OldAndNew takes the value of a CAS apart.
func OldAndNew(value json.RawMessage) (old, replacement string) {
	pair := gjson.ParseBytes(value)
	return pair.Get("0").Raw, pair.Get("1").Raw
}
