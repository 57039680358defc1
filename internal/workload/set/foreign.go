package set

import (
	"encoding/json"
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// control's read comes later than any that within may allow.
const control = `{:time 1 :process 0 :type :invoke :f :add :value 1}
{:time 2 :process 0 :type :ok :f :add :value 1}
{:time 9000000000000001 :process 0 :type :invoke :f :read :value nil}
{:time 9000000000000002 :process 0 :type :ok :f :read :value []}
`

func foreign(json.RawMessage) workload.Foreign {
	return workload.Foreign{
		Keyed: true, Vacuity: emptySets, Translate: asSet, Control: control,
		Writes: func(op *history.Op) bool { return op.F == Add.F },
	}
}

// asSet numbers the elements. If no read is marked final, it marks each key's last.
func asSet(ops, witness []*history.Op) []oracle.Op {
	all, n, last := workload.OnKeysOf(ops, witness), workload.NewNumbers(), map[string]*oracle.Op{}
	for i := range all {
		switch op := &all[i]; {
		case op.F == Add.F:
			op.Value = n.One(op.Value)
		case op.Type == oracle.Ok:
			if op.Value = n.List(op.Value); last[op.Key] == nil || op.Return > last[op.Key].Return {
				last[op.Key] = op
			}
		}
	}
	if !workload.HasFinal(ops) {
		for _, op := range last {
			op.Final = true
		}
	}
	return all
}

func emptySets(groups [][]*history.Op) error {
	holds := func(op *history.Op) bool {
		return op.Type == oracle.Ok && op.F == "read" && workload.HasElements(op.Value)
	}
	if slices.ContainsFunc(groups, func(ops []*history.Op) bool { return slices.ContainsFunc(ops, holds) }) {
		return nil
	}
	return workload.ErrEmpty
}
