package listappend

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/isolation"
	"github.com/thesis/thesis/pkg/oracle"
)

const control = `{:time 1 :process 0 :type :invoke :f :txn :value [[:append 1 1] [:r 1 nil]]}
{:time 2 :process 0 :type :ok :f :txn :value [[:append 1 1] [:r 1 [2]]]}
`

func foreign(options json.RawMessage) workload.Foreign {
	return workload.Foreign{
		Timeless: func(ops []*history.Op) bool {
			return isolation.RulesOf(options).Order != consistency.RealTime &&
				workload.WithinOf(options) == 0 && !workload.HasFinal(ops)
		},
		Vacuity: emptyLists, Translate: asLists, Control: control,
		Writes: func(op *history.Op) bool {
			return slices.ContainsFunc(foreignSteps(op), func(s foreignStep) bool { return s.appends })
		},
	}
}

var errOwn = errors.New("no transaction read an append of another")

// foreignStep is a step of a transaction.
type foreignStep struct {
	appends    bool
	key, value []byte
}

func foreignSteps(op *history.Op) (steps []foreignStep) {
	for text := range history.Elements(op.Value) {
		if parts := [3][]byte{}; history.Unpack(text, parts[:]) {
			steps = append(steps, foreignStep{bytes.HasSuffix(parts[0], []byte(`append"`)), parts[1], parts[2]})
		}
	}
	return steps
}

// asLists numbers the keys and elements, and keeps only the steps on the witness's keys.
// It keeps every unknown outcome, since that ends a session.
func asLists(ops, witness []*history.Op) (all []oracle.Op) {
	keys, n := history.NewNumbering(0), workload.NewNumbers()
	for _, op := range witness {
		for _, s := range foreignSteps(op) {
			keys.Of(s.key)
		}
	}
	for _, op := range ops {
		var steps []Step
		for _, s := range foreignSteps(op) {
			switch key, cited := keys.Find(s.key); {
			case cited && s.appends:
				steps = append(steps, Step{F: "append", Key: strconv.Itoa(key), Value: n.One(s.value)})
			case cited:
				steps = append(steps, Step{F: "r", Key: strconv.Itoa(key), Value: n.List(s.value)})
			}
		}
		if steps != nil || op.Type == oracle.Info {
			all = append(all, op.Op)
			all[len(all)-1].Value = EncodeSteps(steps)
		}
	}
	return all
}

// emptyLists is the vacuity of transactions. One would read its own append even if every commit were lost.
func emptyLists(groups [][]*history.Op) error {
	why := workload.ErrEmpty
	for _, op := range groups[0] {
		if op.Type != oracle.Ok {
			continue
		}
		own := map[string]int{}
		for _, s := range foreignSteps(op) {
			if key := string(s.key); s.appends {
				own[key]++
			} else if len(slices.Collect(history.Elements(s.value))) > own[key] {
				return nil
			} else if workload.HasElements(s.value) {
				why = errOwn
			}
		}
	}
	return why
}
