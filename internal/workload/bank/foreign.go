package bank

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// control's reads differ in their totals, so one is wrong whatever the total is.
const control = `{:time 1 :process 0 :type :invoke :f :read :value nil}
{:time 2 :process 0 :type :ok :f :read :value [100 100]}
{:time 3 :process 0 :type :invoke :f :read :value nil}
{:time 4 :process 0 :type :ok :f :read :value [100 97]}
`

func foreign(options json.RawMessage) workload.Foreign {
	r := rulesOf(options)
	return workload.Foreign{
		Timeless: func(ops []*history.Op) bool { return !workload.HasFinal(ops) },
		Vacuity:  r.unmoved, Translate: r.withTerms, Control: control,
	}
}

func (r rules) withTerms(ops, _ []*history.Op) []oracle.Op {
	value, _ := json.Marshal(r.discover(ops))
	first := oracle.Op{Invoke: -1, Type: oracle.Ok, F: termsF, Value: value}
	return slices.Insert(workload.OnKeysOf(ops, nil), 0, first)
}

// unmoved refuses a history in which no read shows that money has moved.
func (r rules) unmoved(groups [][]*history.Op) error {
	ops := groups[0]
	var last *history.Op
	for _, op := range ops {
		if !isAnswer(op) || len(op.Value) <= len(history.Null) && len(amountsOf(op.Op)) == 0 {
			continue
		}
		if last != nil && string(op.Value) != string(last.Value) && differ(amountsOf(op.Op), amountsOf(last.Op)) {
			return nil
		}
		last = op
	}
	if last != nil {
		t := r.discover(ops)
		if t.Opening == nil && t.Total != nil && len(t.Accounts) > 0 && workload.HasFinal(ops) {
			// The oracle has held the final reads to an opening of equal balances.
			t.openEach(*t.Total / int64(len(t.Accounts)))
		}
		if t.Opening != nil && differ(t.Opening, amountsOf(last.Op)) {
			return nil
		}
	}
	return errors.New("no read shows that any money moved")
}

// differ takes an account that is left out to be empty.
func differ(a, b map[string]int64) bool {
	either := maps.Clone(a)
	maps.Copy(either, b)
	for account := range either {
		if a[account] != b[account] {
			return true
		}
	}
	return false
}
