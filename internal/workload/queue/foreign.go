package queue

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// control loses one element and repeats another. Its drain comes later than any that within may allow.
const control = `{:time 1 :process 0 :type :invoke :f :enqueue :value 1}
{:time 2 :process 0 :type :ok :f :enqueue :value 1}
{:time 3 :process 0 :type :invoke :f :enqueue :value 2}
{:time 4 :process 0 :type :ok :f :enqueue :value 2}
{:time 9000000000000001 :process 0 :type :invoke :f :drain :value nil}
{:time 9000000000000002 :process 0 :type :ok :f :drain :value [2 2]}
`

func foreign(json.RawMessage) workload.Foreign {
	return workload.Foreign{
		Keyed: true, Vacuity: nothingCameOut, Translate: asQueue, Control: control,
		Writes: func(op *history.Op) bool { return op.F == Enqueue.F },
	}
}

// asQueue makes an empty answer of each dequeue that failed for want of an element, and marks the drains final.
// If there is no drain and no mark, every dequeue is final, so that each key's last answer decides.
func asQueue(ops, witness []*history.Op) []oracle.Op {
	marked := slices.ContainsFunc(ops, func(op *history.Op) bool { return op.Final || op.F == drain })
	all := workload.OnKeysOf(ops, witness)
	for i := range all {
		op := &all[i]
		if op.F == Enqueue.F {
			continue
		}
		why := strings.ToLower(strings.TrimPrefix(op.Error, ":"))
		if op.F == Dequeue.F && op.Type == oracle.Fail && (why == "empty" || why == "exhausted") {
			op.Type, op.Value = oracle.Ok, json.RawMessage(history.Null)
		}
		op.Final = op.Final || op.F == drain || !marked
	}
	return all
}

func nothingCameOut(groups [][]*history.Op) error {
	delivers := func(op *history.Op) bool { return len(delivered(op.Op)) > 0 }
	if slices.ContainsFunc(groups, func(ops []*history.Op) bool { return slices.ContainsFunc(ops, delivers) }) {
		return nil
	}
	return errors.New("no element came out")
}
