// Package lock is the workload in which a lock has one holder at a time.
package lock

import (
	"encoding/json"
	"time"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/schema"
)

const name = "lock"

// The operations. An acquire returns a fencing token or null, which is the value of its release.
var (
	Acquire = workload.Operation{Workload: name, F: "acquire", Returns: true, Declines: workload.Held}
	Release = workload.Operation{Workload: name, F: "release"}
)

// Type is the workload.
var Type = workload.Type{
	Name:       name,
	Oracle:     name,
	Operations: []workload.Operation{Acquire, Release},
	Mix:        []schema.Weight{{F: Acquire.F, Weight: 1}},
}

// LeaseOf returns the lease in the workload's options, or 0 if a hold lasts until its release.
func LeaseOf(options json.RawMessage) time.Duration {
	var o struct{ Lease string }
	_ = json.Unmarshal(options, &o)
	lease, _ := time.ParseDuration(o.Lease)
	return lease
}
