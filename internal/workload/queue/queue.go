// Package queue is the workload in which each element that is enqueued comes out as often as is promised.
package queue

import (
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/schema"
)

const name = "queue"

// The operations. A dequeue returns an element, or null if the queue is empty.
var (
	Dequeue = workload.Operation{Workload: name, F: "dequeue", Returns: true}
	Enqueue = workload.Operation{Workload: name, F: "enqueue"}
)

// Type is the workload.
var Type = workload.Type{
	Name:       name,
	Oracle:     name,
	Operations: []workload.Operation{Dequeue, Enqueue},
	Mix:        []schema.Weight{{F: Dequeue.F, Weight: 1}, {F: Enqueue.F, Weight: 1}},
}
