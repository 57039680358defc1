// Package isolation is what the runner's checks of the transactional models share. It has
// no code in common with the oracles' search for cycles.
package isolation

import (
	"cmp"
	"encoding/json"
	"maps"
	"strings"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/workload"
)

// Option chooses the level.
var Option = workload.Option{
	Name: "consistency",
	Usage: "the `level` for list-append and rw-register: " +
		strings.Join(consistency.Names, ", ") + " (the default)",
	Default: consistency.StrictSerializable.String(),
	Choices: consistency.Names,
}

// RulesOf returns the rules of the level in an oracle's options.
func RulesOf(options json.RawMessage) consistency.Rules {
	var o struct{ Consistency consistency.Level }
	_ = json.Unmarshal(options, &o)
	return cmp.Or(o.Consistency, consistency.StrictSerializable).Rules()
}

var cycles = map[string]string{
	"G0":            "Transactions overwrote each other in an order that differs from key to key.",
	"G1c":           "Transactions each saw the other's writes, so neither can have come first.",
	"G-single":      "A transaction missed a write of another, and yet depends on that other.",
	"G-nonadjacent": "Transactions saw the writes of others in opposite orders.",
	"G2-item":       "Run one at a time, in any order, these transactions could not have given these results.",
}

// Anomalies adds the classes that both models have to those of one.
func Anomalies(own map[string]workload.Anomaly) map[string]workload.Anomaly {
	all := map[string]workload.Anomaly{
		"unwritten-value": workload.UnwrittenValue,
		"internal":        {Meaning: "A transaction read something other than what it had itself written or read."},
		"G1a":             {Meaning: "A transaction saw a write of another that was rolled back."},
		"G1b":             {Meaning: "A transaction saw another half done."},
	}
	for class, meaning := range cycles {
		all[class] = workload.Anomaly{Meaning: meaning}
		all[class+"-process"] = workload.Anomaly{
			Meaning: "These results need a transaction to come before one that its own client had already finished.",
		}
		all[class+"-realtime"] = workload.Anomaly{
			Meaning: "These results need a transaction to come before one that had finished when it began.",
		}
	}
	maps.Copy(all, own)
	return all
}
