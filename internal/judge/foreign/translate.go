package foreign

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/workload/listappend"
	"github.com/thesis/thesis/internal/workload/register"
	"github.com/thesis/thesis/internal/workload/set"
	"github.com/thesis/thesis/pkg/oracle"
)

// asRegister makes a lock a register that is null while it is free.
func asRegister(ops, witness []*history.Op) []oracle.Op {
	values := map[string]json.RawMessage{"acquire": []byte(`[null,"held"]`), "release": []byte(`["held",null]`)}
	all := onKeysOf(ops, witness)
	for i, op := range all {
		all[i].F, all[i].Value = register.CAS.F, values[op.F]
	}
	return all
}

// numbers stands an integer for each value, since a workload's elements are integers.
type numbers struct{ *history.Numbering }

func (n numbers) one(value []byte) []byte { return strconv.AppendInt(nil, int64(n.Of(value)), 10) }

func (n numbers) list(value []byte) []byte {
	list := []byte("[")
	for e := range history.Elements(value) {
		list = append(strconv.AppendInt(list, int64(n.Of(e)), 10), ',')
	}
	return append(bytes.TrimSuffix(list, []byte(",")), ']')
}

// asSet numbers the elements. If no read is marked final, it marks each key's last.
func asSet(ops, witness []*history.Op) []oracle.Op {
	all, n, last := onKeysOf(ops, witness), numbers{history.NewNumbering(0)}, map[string]*oracle.Op{}
	for i := range all {
		switch op := &all[i]; {
		case op.F == set.Add.F:
			op.Value = n.one(op.Value)
		case op.Type == oracle.Ok:
			if op.Value = n.list(op.Value); last[op.Key] == nil || op.Return > last[op.Key].Return {
				last[op.Key] = op
			}
		}
	}
	if !slices.ContainsFunc(ops, isFinal) {
		for _, op := range last {
			op.Final = true
		}
	}
	return all
}

// step is a step of a transaction.
type step struct {
	appends    bool
	key, value []byte
}

func stepsOf(op *history.Op) (steps []step) {
	for text := range history.Elements(op.Value) {
		if parts := [3][]byte{}; history.Unpack(text, parts[:]) {
			steps = append(steps, step{bytes.HasSuffix(parts[0], []byte(`append"`)), parts[1], parts[2]})
		}
	}
	return steps
}

// asLists numbers the keys and elements, and keeps only the steps on the witness's keys.
func asLists(ops, witness []*history.Op) (all []oracle.Op) {
	keys, n := history.NewNumbering(0), numbers{history.NewNumbering(0)}
	for _, op := range witness {
		for _, s := range stepsOf(op) {
			keys.Of(s.key)
		}
	}
	for _, op := range ops {
		var steps []listappend.Step
		for _, s := range stepsOf(op) {
			switch key, cited := keys.Find(s.key); {
			case cited && s.appends:
				steps = append(steps, listappend.Step{F: "append", Key: strconv.Itoa(key), Value: n.one(s.value)})
			case cited:
				steps = append(steps, listappend.Step{F: "r", Key: strconv.Itoa(key), Value: n.list(s.value)})
			}
		}
		if steps != nil {
			all = append(all, op.Op)
			all[len(all)-1].Value = listappend.EncodeSteps(steps)
		}
	}
	return all
}
