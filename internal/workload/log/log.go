// Package log is the workload in which every reader finds one value at each offset of a log.
package log

import (
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/schema"
)

const name = "log"

// The operations. A send returns its offset. A poll has an offset, and returns [offset, value] pairs from there on.
var (
	Poll = workload.Operation{Workload: name, F: "poll", ReadOnly: true, Returns: true}
	Send = workload.Operation{Workload: name, F: "send", Returns: true}
)

// Type is the workload.
var Type = workload.Type{
	Name:       name,
	Oracle:     name,
	Operations: []workload.Operation{Poll, Send},
	Mix:        []schema.Weight{{F: Poll.F, Weight: 1}, {F: Send.F, Weight: 1}},
}
