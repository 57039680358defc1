package register

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/thesis/thesis/pkg/oracle"
)

const (
	empty = "null"
	// confirmTimeout is far more than a witness of a few operations needs.
	confirmTimeout = 10 * time.Second
)

// effect is what an operation needs a register to hold, and what it leaves
// there. Each is "" where it has no such part.
type effect struct{ needs, leaves string }

func effectOf(op oracle.Op) effect {
	switch op.F {
	case Write.F:
		return effect{leaves: string(op.Value)}
	case CAS.F:
		old, replacement := OldAndNew(op.Value)
		return effect{old, replacement}
	}
	if op.Type != oracle.Ok {
		return effect{}
	}
	return effect{needs: string(op.Value)}
}

// apply returns a register's value after the effect, if the effect can happen.
func (e effect) apply(value string) (string, bool) {
	if e.needs != "" && e.needs != value {
		return value, false
	}
	if e.leaves != "" {
		value = e.leaves
	}
	return value, true
}

// replay checks that a certificate is a linearization of the history.
func replay(ops []oracle.Op, certificate []int64) error {
	unplaced := make(map[int64]*oracle.Op, len(ops))
	for i := range ops {
		unplaced[ops[i].Invoke] = &ops[i]
	}
	values, latestInvoke := map[string]string{}, map[string]int64{}
	for _, invoke := range certificate {
		op := unplaced[invoke]
		if op == nil || op.Type == oracle.Fail {
			return fmt.Errorf("#%d is placed twice, or failed, or is no operation", invoke)
		}
		delete(unplaced, invoke)
		if op.Type == oracle.Ok && op.Return < latestInvoke[op.Key] {
			return fmt.Errorf("#%d is placed after #%d, which began when it had ended", invoke, latestInvoke[op.Key])
		}
		latestInvoke[op.Key] = max(latestInvoke[op.Key], invoke)
		value, written := values[op.Key]
		if !written {
			value = empty
		}
		var possible bool
		if values[op.Key], possible = effectOf(*op).apply(value); !possible {
			return fmt.Errorf("#%d is placed where %s holds %s", invoke, op.Key, value)
		}
	}
	for _, op := range ops {
		if op.Type == oracle.Ok && unplaced[op.Invoke] != nil {
			return fmt.Errorf("it leaves out #%d", op.Invoke)
		}
	}
	return nil
}

// confirm has porcupine reject the witness. Any part of a good history
// looks bad without the writes that it saw, so those are put back first.
func confirm(witness, all []oracle.Op) error {
	type written struct{ key, value string }
	writers := map[written]oracle.Op{}
	for _, op := range all {
		if op.Type != oracle.Fail && op.F != Read.F {
			writers[written{op.Key, effectOf(op).leaves}] = op
		}
	}
	byKey, seen := map[string][]porcupine.Operation{}, map[int64]bool{}
	for queue := slices.Clone(witness); len(queue) > 0; queue = queue[1:] {
		op := queue[0]
		if seen[op.Invoke] || op.Type == oracle.Fail {
			continue
		}
		seen[op.Invoke] = true
		if writer, ok := writers[written{op.Key, effectOf(op).needs}]; ok {
			queue = append(queue, writer)
		}
		call := porcupine.Operation{Input: effectOf(op), Output: op.Type == oracle.Ok, Call: op.Invoke, Return: op.Return}
		if op.Type != oracle.Ok {
			call.Return = math.MaxInt64
		}
		byKey[op.Key] = append(byKey[op.Key], call)
	}
	register := porcupine.Model{
		Init: func() any { return empty },
		Step: func(state, input, happened any) (bool, any) {
			value, possible := input.(effect).apply(state.(string))
			return possible || !happened.(bool), value
		},
	}
	for _, calls := range byKey {
		if porcupine.CheckOperationsTimeout(register, calls, confirmTimeout) == porcupine.Illegal {
			return nil
		}
	}
	return errors.New("porcupine does not reject its witness")
}
