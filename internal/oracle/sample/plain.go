package sample

import (
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// Step is a model in the plainest form: its state is a string.
type Step func(state string, op oracle.Op) (next string, ok bool)

// Plain asks porcupine, with no tuning but a partition by key, whether ops are
// linearizable. An info operation never returns, and does nothing where it does not fit.
func Plain(ops []oracle.Op, initial string, step Step) bool {
	return PlainWithin(0, ops, initial, step) == porcupine.Ok
}

// PlainWithin is Plain with a timeout, unless that is 0.
func PlainWithin(timeout time.Duration, ops []oracle.Op, initial string, step Step) porcupine.CheckResult {
	var keys [][]porcupine.Operation
	index := map[string]int{}
	for _, op := range ops {
		ret := op.Return
		if op.Type == oracle.Info {
			ret = history.Forever
		}
		if op.Type == oracle.Fail || op.Type == oracle.Info && (op.F == "read" || op.F == "get") {
			continue
		}
		if _, ok := index[op.Key]; !ok {
			index[op.Key], keys = len(keys), append(keys, nil)
		}
		keys[index[op.Key]] = append(keys[index[op.Key]], porcupine.Operation{Input: &op, Call: op.Invoke, Return: ret})
	}
	return porcupine.CheckOperationsTimeout(porcupine.Model{
		Partition: func([]porcupine.Operation) [][]porcupine.Operation { return keys },
		Init:      func() any { return initial },
		Step: func(state, in, _ any) (bool, any) {
			op := in.(*oracle.Op)
			if next, ok := step(state.(string), *op); ok {
				return true, next
			}
			return op.Type == oracle.Info, state
		},
	}, nil, timeout)
}

// Bare strips operations of their place in a file.
func Bare(ops []*history.Op) []oracle.Op {
	bare := make([]oracle.Op, len(ops))
	for i, op := range ops {
		bare[i] = op.Op
	}
	return bare
}

// RegisterStep is a register, which starts as "null".
func RegisterStep(state string, op oracle.Op) (string, bool) {
	switch op.F {
	case "read":
		return state, string(op.Value) == state
	case "write":
		return string(op.Value), true
	}
	old, next, _ := history.Pair(op.Value)
	return string(next), string(old) == state
}

// StringStep is a string with get, put and append, which starts as "".
func StringStep(state string, op oracle.Op) (string, bool) {
	switch op.F {
	case "get":
		return state, history.Text(op.Value) == state
	case "put":
		return history.Text(op.Value), true
	}
	return state + history.Text(op.Value), true
}

// MutexStep is a lock, which starts as "release".
func MutexStep(state string, op oracle.Op) (string, bool) { return op.F, state != op.F }

// Replays reports whether a certificate is a linearization of ops.
func Replays(ops []oracle.Op, certificate []int64, initial string, step Step) bool {
	left := map[int64]oracle.Op{}
	for _, op := range ops {
		left[op.Invoke] = op
	}
	states, latest := map[string]string{}, map[string]int64{}
	for _, invoke := range certificate {
		op, ok := left[invoke]
		if !ok || op.Type == oracle.Fail || op.Type == oracle.Ok && op.Return < latest[op.Key] {
			return false
		}
		delete(left, invoke)
		if _, ok := states[op.Key]; !ok {
			states[op.Key] = initial
		}
		if states[op.Key], ok = step(states[op.Key], op); !ok {
			return false
		}
		latest[op.Key] = max(latest[op.Key], op.Invoke)
	}
	for _, op := range left {
		if op.Type == oracle.Ok {
			return false
		}
	}
	return true
}
