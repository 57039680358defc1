// Package lock is the workload in which a lock has one holder at a time.
package lock

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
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
	Name:         name,
	Oracle:       name,
	Operations:   []workload.Operation{Acquire, Release},
	Mix:          []schema.Weight{{F: Acquire.F, Weight: 1}},
	Access:       access,
	NoFinalReads: true,
	Options:      []workload.Option{leaseOption},
	New: func(w schema.Workload, options json.RawMessage) workload.Generator {
		return newGenerator(w, LeaseOf(options))
	},
	Checks: func(options json.RawMessage) workload.Checks {
		r := rules{LeaseOf(options)}
		return workload.Checks{Plant: r.plant, Confirm: r.confirm}
	},
	Foreign:   foreign,
	Floors:    floors,
	Describe:  describe,
	Anomalies: anomalies,
	Chart: func(options json.RawMessage, witness, all []oracle.Op) workload.Chart {
		return rules{LeaseOf(options)}.chart(witness, all)
	},
}

var leaseOption = workload.DurationOption("lease",
	"how long after its acquire was invoked a lock must stay held", "if a lock is held until its release")

// LeaseOf returns the lease in the workload's options, or 0 if a hold lasts until its release.
func LeaseOf(options json.RawMessage) time.Duration {
	var o struct{ Lease string }
	_ = json.Unmarshal(options, &o)
	lease, _ := time.ParseDuration(o.Lease)
	return lease
}

// access takes an acquire for a read too, since its answer shows whether the lock is held.
func access(f, key string, _ json.RawMessage) (reads, writes []string) {
	if writes = []string{key}; f == Acquire.F {
		reads = writes
	}
	return reads, writes
}

// floors asks for releases: a lock that is never free again has no second holder to get wrong.
func floors(schema.Workload) []workload.Floor {
	return []workload.Floor{{
		Figure: Release.F,
		What:   "release operations",
		Hint:   "read the errors in the history",
		Counts: func(r oracle.Record) bool { return r.F == Release.F && r.Type == oracle.Ok },
	}}
}

func describe(op oracle.Op) []string {
	phrase, token := strings.TrimSpace(op.F+" "+op.Key), cmp.Or(string(op.Value), null)
	switch {
	case token == null:
	case op.F == Acquire.F:
		phrase += " → token " + token
	default:
		phrase += " with token " + token
	}
	return []string{phrase}
}

var anomalies = map[string]workload.Anomaly{
	"two-holders": {
		Meaning: "The system gave a lock to one client while another still held it.",
		F:       Acquire.F, Blame: "the lock was held",
	},
	"stale-token": {
		Meaning: "A later holder of a lock got a lower fencing token, so a store would prefer the earlier one.",
		F:       Acquire.F, Blame: "its token is too low",
	},
	"repeated-token": {Meaning: "Two holds of a lock got the same fencing token, so no store can tell them apart."},
}
