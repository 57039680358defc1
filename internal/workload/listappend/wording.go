package listappend

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

var anomalies = map[string]workload.Anomaly{
	"G0":       {Meaning: "Transactions overwrote each other in an order that differs from key to key."},
	"G1c":      {Meaning: "Transactions each saw the other's writes, so neither can have come first."},
	"G-single": {Meaning: "A transaction missed a write of another, and yet depends on that other."},
	"G2-item": {
		Meaning: "Run one at a time, in any order, these transactions could not have given these results.",
	},
	"late-append": {
		Meaning: "The system said that it had committed an append, and took longer to show it than was promised.",
	},
	"unwritten-value": workload.UnwrittenValue,
}

func describe(op oracle.Op) (phrases []string) {
	var steps [][]json.RawMessage
	if op.F != "txn" && op.F != "" || json.Unmarshal(op.Value, &steps) != nil {
		return nil
	}
	for _, s := range steps {
		if len(s) != 3 {
			return nil
		}
		step := oracle.Op{Type: op.Type, F: strings.Trim(string(s[0]), `":`), Value: s[2]}
		if step.Key = strings.Trim(string(s[1]), `"`); step.F == "r" {
			step.F = "read"
		}
		if step.F == "append" {
			phrases = append(phrases, fmt.Sprintf("append %s to %s", step.Value, step.Key))
		} else {
			phrases = append(phrases, workload.Phrase(step))
		}
	}
	return phrases
}
