package counter

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// control's read comes later than any that within may allow.
const control = `{:time 1 :process 0 :type :invoke :f :add :value 1}
{:time 2 :process 0 :type :ok :f :add :value 1}
{:time 9000000000000001 :process 0 :type :invoke :f :read :value nil}
{:time 9000000000000002 :process 0 :type :ok :f :read :value 0}
`

func foreign(json.RawMessage) workload.Foreign {
	return workload.Foreign{
		Keyed: true, Vacuity: neverMoved, Translate: withFinals, Control: control,
		Writes: func(op *history.Op) bool { return op.F == Add.F },
	}
}

// withFinals marks the last read to begin on each key as final, if no read is.
func withFinals(ops, witness []*history.Op) []oracle.Op {
	all := workload.OnKeysOf(ops, witness)
	if !workload.HasFinal(ops) {
		marked := map[string]bool{}
		for i, op := range slices.Backward(all) {
			if isAnswer(op) && !marked[op.Key] {
				all[i].Final, marked[op.Key] = true, true
			}
		}
	}
	return all
}

func neverMoved(groups [][]*history.Op) error {
	moved := func(op *history.Op) bool { return isAnswer(op.Op) && valueOf(op.Op) != 0 }
	if slices.ContainsFunc(groups, func(ops []*history.Op) bool { return slices.ContainsFunc(ops, moved) }) {
		return nil
	}
	return errors.New("every read returned 0")
}
