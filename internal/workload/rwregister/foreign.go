package rwregister

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/isolation"
	"github.com/thesis/thesis/pkg/oracle"
)

const control = `{:time 1 :process 0 :type :invoke :f :txn :value [[:w 1 1] [:r 2 nil]]}
{:time 2 :process 0 :type :ok :f :txn :value [[:w 1 1] [:r 2 1]]}
`

func foreign(options json.RawMessage) workload.Foreign {
	return workload.Foreign{
		Timeless: func([]*history.Op) bool { return isolation.RulesOf(options).Order != consistency.RealTime },
		Vacuity:  unseen, Translate: related, Control: control,
	}
}

// related keeps the transactions on a witness's keys, and every unknown outcome, since that ends a session.
func related(ops, witness []*history.Op) (all []oracle.Op) {
	keys := map[string]bool{}
	for _, op := range witness {
		for _, s := range stepsOf(op.Op) {
			keys[s.key] = true
		}
	}
	for _, op := range ops {
		if op.Type == oracle.Info || slices.ContainsFunc(stepsOf(op.Op), func(s step) bool { return keys[s.key] }) {
			all = append(all, op.Op)
		}
	}
	return all
}

// unseen is the vacuity of transactions. One would read its own write even if every commit were lost.
func unseen(groups [][]*history.Op) error {
	for _, op := range groups[0] {
		steps := stepsOf(op.Op)
		for _, s := range steps {
			if !s.writes && s.value != history.Null && !slices.Contains(steps, step{s.cell, true}) {
				return nil
			}
		}
	}
	return errors.New("no transaction read a write of another")
}
