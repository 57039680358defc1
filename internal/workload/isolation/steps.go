package isolation

import (
	"encoding/json"
	"strings"

	"github.com/thesis/thesis/pkg/oracle"
)

// Steps takes a transaction of any history apart, into an operation for each step, or returns nil.
func Steps(txn oracle.Op) (ops []oracle.Op) {
	var steps [][]json.RawMessage
	if txn.F != "txn" && txn.F != "" || json.Unmarshal(txn.Value, &steps) != nil {
		return nil
	}
	for _, s := range steps {
		if len(s) != 3 {
			return nil
		}
		step := oracle.Op{Type: txn.Type, F: strings.Trim(string(s[0]), `":`), Value: s[2]}
		if step.Key = strings.Trim(string(s[1]), `"`); step.F == "r" {
			step.F = "read"
		}
		ops = append(ops, step)
	}
	return ops
}
