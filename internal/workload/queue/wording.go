package queue

import (
	"strings"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

var anomalies = map[string]workload.Anomaly{
	"lost-element": {
		Meaning: "The system said that it had queued an element, and it never came out.",
		F:       Dequeue.F, Blame: "elements are missing",
	},
	"late-element": {
		Meaning: "The system said that it had queued an element, and took longer to offer it than was promised.",
		F:       Dequeue.F, Blame: "an element is overdue",
	},
	"duplicate-delivery": {
		Meaning: "An element came out of a queue more often than it was put in.",
		F:       Dequeue.F, Blame: "it had already come out",
	},
	"unwritten-value": workload.UnwrittenValue,
}

func describe(op oracle.Op) []string {
	subject := strings.TrimSpace(op.F + " " + op.Key)
	switch {
	case op.F == Enqueue.F && op.Key != "":
		return []string{"enqueue " + string(op.Value) + " to " + op.Key}
	case op.F != Dequeue.F && op.F != drain || op.Type != oracle.Ok:
		return nil
	case isNull(op.Value):
		return []string{subject + " → empty"}
	}
	return []string{subject + " → " + string(op.Value)}
}
