package register

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

const empty = "null"

// initial is the value that every register begins with.
type initial string

func checks(options json.RawMessage) workload.Checks {
	var o struct{ Initial json.RawMessage }
	_ = json.Unmarshal(options, &o)
	first := initial(cmp.Or(string(o.Initial), empty))
	return workload.Checks{Plant: plantStaleRead, Confirm: first.confirm, Certify: first.replay}
}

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

// replay checks that a certificate is a linearization of the history.
func (first initial) replay(ops []oracle.Op, certificate []int64) error {
	values := map[string]string{}
	return workload.Replay(ops, certificate, func(op *oracle.Op) error {
		e, value := effectOf(*op), cmp.Or(values[op.Key], string(first))
		if e.needs != "" && e.needs != value {
			return fmt.Errorf("#%d is placed where %.60s holds %.60s", op.Invoke, cmp.Or(op.Key, "it"), value)
		}
		if e.leaves != "" {
			values[op.Key] = e.leaves
		}
		return nil
	})
}

// confirm finds a key on which the witness's operations have no order, whatever
// the rest of the history may have written in between.
func (first initial) confirm(witness, all []oracle.Op) error {
	var keys []string
	for _, op := range witness {
		keys = append(keys, op.Key)
	}
	slices.Sort(keys)
	err := errors.New("the runner finds an order of its witness's operations")
	for _, key := range slices.Compact(keys) {
		h := newKeyHistory(key, all)
		cited := h.find(witness)
		for _, part := range []func([]int) []int{slices.Clone[[]int], h.withSoleWriters} {
			s := newSearch(h, part(cited))
			if !s.finishes(point{value: string(first)}) {
				return nil
			} else if s.steps < 0 {
				err = workload.ErrTooHard
			}
		}
	}
	return err
}
