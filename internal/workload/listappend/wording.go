package listappend

import (
	"fmt"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/isolation"
	"github.com/thesis/thesis/pkg/oracle"
)

var anomalies = isolation.Anomalies(map[string]workload.Anomaly{
	"late-append": {
		Meaning: "The system said that it had committed an append, and took longer to show it than was promised.",
	},
})

func describe(op oracle.Op) (phrases []string) {
	for _, step := range isolation.Steps(op) {
		if step.F == "append" {
			phrases = append(phrases, fmt.Sprintf("append %s to %s", step.Value, step.Key))
		} else {
			phrases = append(phrases, workload.Phrase(step))
		}
	}
	return phrases
}
