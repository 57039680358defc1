// Package queue is the workload in which each element that is enqueued comes out as often as is promised.
package queue

import (
	"encoding/json"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

const name = "queue"

// The operations. A dequeue returns an element, or null if the queue is empty.
var (
	Dequeue = workload.Operation{Workload: name, F: "dequeue", Returns: true}
	Enqueue = workload.Operation{Workload: name, F: "enqueue"}
)

// drain is Jepsen's operation that dequeues until the queue is empty, and returns a list. No client is sent it.
const drain = "drain"

// Type is the workload.
var Type = workload.Type{
	Name:       name,
	Oracle:     name,
	Operations: []workload.Operation{Dequeue, Enqueue},
	Mix:        []schema.Weight{{F: Dequeue.F, Weight: 1}, {F: Enqueue.F, Weight: 1}},
	Access:     access,
	Options:    options,
	New:        func(w schema.Workload, _ json.RawMessage) workload.Generator { return newGenerator(w) },
	Checks: func(options json.RawMessage) workload.Checks {
		r := rulesOf(options)
		return workload.Checks{Plant: r.plant, Confirm: r.confirm}
	},
	Foreign:   foreign,
	Floors:    floors,
	Describe:  describe,
	Anomalies: anomalies,
	Chart:     chart,
}

// access counts a dequeue as a read, though it changes the queue: it is the only way to see what a key holds.
func access(f, key string, _ json.RawMessage) (reads, writes []string) {
	if f == Enqueue.F {
		return nil, []string{key}
	}
	return []string{key}, nil
}

func floors(schema.Workload) []workload.Floor {
	return []workload.Floor{{
		Figure: "delivered", What: "dequeues that returned an element",
		Hint: "see that the client returns what it dequeues; if elements take long to come out, raise duration",
		Counts: func(r oracle.Record) bool {
			return r.F == Dequeue.F && r.Type == oracle.Ok && !isNull(r.Value)
		},
	}}
}
