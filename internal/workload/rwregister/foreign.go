package rwregister

import (
	"bytes"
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
// If keys begin as 0, it has reads of that return null.
func related(ops, witness []*history.Op) (all []oracle.Op) {
	keys := map[string]bool{}
	for _, op := range witness {
		for _, s := range stepsOf(op.Op) {
			keys[s.key] = true
		}
	}
	zero := beginAsZero(ops)
	for _, op := range ops {
		if op.Type == oracle.Info || slices.ContainsFunc(stepsOf(op.Op), func(s step) bool { return keys[s.key] }) {
			if all = append(all, op.Op); zero {
				all[len(all)-1].Value = withNullForZero(op.Value)
			}
		}
	}
	return all
}

// beginAsZero reports whether nothing is null and no write is of 0, so that a read of 0 is of a key that is unset.
func beginAsZero(ops []*history.Op) bool {
	return !slices.ContainsFunc(ops, func(op *history.Op) bool {
		return slices.ContainsFunc(stepsOf(op.Op), func(s step) bool {
			return s.value == history.Null || s.writes && s.value == "0"
		})
	})
}

func withNullForZero(txn []byte) []byte {
	var steps [][]byte
	for text := range history.Elements(txn) {
		if start, isZero := bytes.CutSuffix(text, []byte(",0]")); isZero {
			text = slices.Concat(start, []byte(",null]"))
		}
		steps = append(steps, text)
	}
	return slices.Concat([]byte("["), bytes.Join(steps, []byte(",")), []byte("]"))
}

// unseen is the vacuity of transactions. One would read its own write even if every commit were lost.
func unseen(groups [][]*history.Op) error {
	initial := history.Null
	if beginAsZero(groups[0]) {
		initial = "0"
	}
	for _, op := range groups[0] {
		steps := stepsOf(op.Op)
		for _, s := range steps {
			if !s.writes && s.value != initial && !slices.Contains(steps, step{s.cell, true}) {
				return nil
			}
		}
	}
	return errors.New("no transaction read a write of another")
}
