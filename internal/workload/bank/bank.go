// Package bank is the workload in which transfers neither make nor lose money.
package bank

import (
	"encoding/json"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/schema"
)

const name = "bank"

// The operations. An open has the list of first balances, and a read returns the list of balances.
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

// AllowsNegative reports whether the workload's options let an account be overdrawn.
func AllowsNegative(options json.RawMessage) bool {
	var o struct{ Negative string }
	_ = json.Unmarshal(options, &o)
	return o.Negative == "allow"
}
