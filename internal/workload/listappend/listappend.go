// Package listappend is the workload of transactions that read lists and append to them.
package listappend

import (
	"encoding/json"
	"slices"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/isolation"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

const name = "list-append"

// Txn is the one operation. Its value is a list of steps.
var Txn = workload.Operation{Workload: name, F: "txn", Returns: true}

// The kinds of step, as the mix names them.
const (
	appending = "append"
	reading   = "read"
)

// Type is the workload.
var Type = workload.Type{
	Name:       name,
	Oracle:     "list-append",
	Operations: []workload.Operation{Txn},
	Mix:        []schema.Weight{{F: appending, Weight: 1}, {F: reading, Weight: 1}},
	Kinds:      kinds,
	Access:     access,
	Options:    []workload.Option{isolation.Option, workload.Within},
	New: func(w schema.Workload, _ json.RawMessage) workload.Generator {
		return generator{workload.NewKeyspace(w.Keys, size), w.Mix, w.Keys == 1, &committed{}}
	},
	Checks:    checks,
	Foreign:   foreign,
	Floors:    floors,
	Describe:  describe,
	Anomalies: anomalies,
}

func access(_, _ string, value json.RawMessage) (reads, writes []string) {
	for _, step := range StepsOf(value) {
		if step.Appends() {
			writes = append(writes, step.Key)
		} else {
			reads = append(reads, step.Key)
		}
	}
	return reads, writes
}

func kinds(reads, writes []string) (kinds []string) {
	if len(reads) > 0 {
		kinds = append(kinds, reading)
	}
	if len(writes) > 0 {
		kinds = append(kinds, appending)
	}
	return kinds
}

// floors asks for transactions across keys: a system that refused them all would have no isolation to get wrong.
func floors(w schema.Workload) []workload.Floor {
	if w.Keys < 2 {
		return nil
	}
	return []workload.Floor{{
		Figure: "across_keys",
		What:   "transactions that read one key and appended to another",
		Hint:   "read the errors in the history; if the system has no transactions across keys, set workload.keys to 1",
		Counts: func(r oracle.Record) bool {
			reads, writes := access(r.F, r.Key, r.Value)
			return r.Type == oracle.Ok && slices.ContainsFunc(reads, func(key string) bool {
				return slices.ContainsFunc(writes, func(other string) bool { return other != key })
			})
		},
	}}
}
