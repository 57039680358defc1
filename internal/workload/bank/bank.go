// Package bank is the workload in which transfers neither make nor lose money.
package bank

import (
	"encoding/json"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/schema"
)

const name = "bank"

// key stands for all of the accounts wherever a key is counted. No record has it.
const key = "accounts"

// The operations. An open has the list of first balances, and must change nothing in a bank that is open.
// A read returns the list of balances.
var (
	Open     = workload.Operation{Workload: name, F: "open"}
	Read     = workload.Operation{Workload: name, F: "read", ReadOnly: true, Returns: true}
	Transfer = workload.Operation{Workload: name, F: "transfer", Declines: workload.Insufficient}
)

// Type is the workload.
var Type = workload.Type{
	Name:       name,
	Oracle:     name,
	Operations: []workload.Operation{Open, Read, Transfer},
	Mix:        []schema.Weight{{F: Read.F, Weight: 1}, {F: Transfer.F, Weight: 2}},
	Access:     access,
	Options:    options,
	Flags:      flags,
	New: func(w schema.Workload, options json.RawMessage) workload.Generator {
		return newGenerator(w.Mix, rulesOf(options))
	},
	Checks: func(options json.RawMessage) workload.Checks {
		r := rulesOf(options)
		return workload.Checks{Plant: r.plant, Confirm: r.confirm}
	},
	Foreign:   foreign,
	Describe:  describe,
	Anomalies: anomalies,
	Chart:     chart,
}

func access(f, _ string, _ json.RawMessage) (reads, writes []string) {
	if f == Read.F {
		return []string{key}, nil
	}
	return nil, []string{key}
}

// Move is the value of a transfer.
type Move struct {
	From   int64 `json:"from"`
	To     int64 `json:"to"`
	Amount int64 `json:"amount"`
}

// MoveOf decodes the value of a transfer that the generator wrote.
func MoveOf(value json.RawMessage) (m Move) {
	_ = json.Unmarshal(value, &m)
	return m
}
