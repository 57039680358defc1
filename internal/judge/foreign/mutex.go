package foreign

import (
	"encoding/json"
	"errors"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/register"
	"github.com/thesis/thesis/pkg/oracle"
)

// asRegister makes a lock a register that is null while it is free.
func asRegister(ops, witness []*history.Op) []oracle.Op {
	values := map[string]json.RawMessage{"acquire": []byte(`[null,"held"]`), "release": []byte(`["held",null]`)}
	all := workload.OnKeysOf(ops, witness)
	for i, op := range all {
		all[i].F, all[i].Value = register.CAS.F, values[op.F]
	}
	return all
}

// untried is the vacuity of locks. A refusal shows something only if the lock may have been held by then.
func untried(groups [][]*history.Op) error {
	for _, ops := range groups {
		granted, refused := int64(history.Forever), int64(-1)
		for _, op := range ops {
			switch {
			case op.Type == oracle.Ok && (op.F == "release" || granted != history.Forever):
				return nil
			case op.Type == oracle.Ok:
				granted = op.Invoke
			case op.Type == oracle.Fail && op.F == "acquire":
				refused = max(refused, op.Return)
			}
		}
		if granted < refused {
			return nil
		}
	}
	return errors.New("no lock was acquired, and then released or asked for again")
}
