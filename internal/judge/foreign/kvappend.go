package foreign

import (
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/anishathalye/porcupine"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// textOf is the string that an operation writes or returns.
func textOf(op *oracle.Op) string {
	if string(op.Value) == history.Null {
		return ""
	}
	return history.Text(op.Value)
}

// replayText checks that a certificate is a linearization of gets, puts and appends.
func replayText(ops []oracle.Op, certificate []int64) error {
	texts := map[string][]byte{}
	return workload.Replay(ops, certificate, func(op *oracle.Op) error {
		switch text := texts[op.Key]; {
		case op.F == "put":
			texts[op.Key] = []byte(textOf(op))
		case op.F == "append":
			texts[op.Key] = append(text, textOf(op)...)
		case op.Type == oracle.Ok && textOf(op) != string(text):
			return fmt.Errorf("#%d is placed where its key holds %q", op.Invoke, history.Brief(text))
		}
		return nil
	})
}

// confirmText finds a key on which porcupine rejects the witness's operations.
func confirmText(witness, all []oracle.Op) error {
	err, tried := errors.New("the runner finds an order of its witness's operations"), map[string]bool{}
	for _, op := range witness {
		if tried[op.Key] {
			continue
		}
		tried[op.Key] = true
		if ordered, decided := hasOrder(withWriters(op.Key, witness, all)); !decided {
			err = workload.ErrTooHard
		} else if !ordered {
			return nil
		}
	}
	return err
}

// call is an operation as porcupine is given it.
type call struct {
	*oracle.Op
	text string
	// optional says that it need not come before any get.
	optional bool
}

// withWriters returns a witness's successes on a key, and every write that one of its gets can
// hold: any other is replaced by a put before the next of those gets, so it changes nothing.
func withWriters(key string, witness, all []oracle.Op) (calls []call) {
	cited, lastGet := map[int64]bool{}, int64(-1)
	type get struct {
		call
		// hiddenBefore is the latest invoke of a put that ended before the get began.
		hiddenBefore int64
	}
	var gets []get
	for i := range witness {
		if op := &witness[i]; op.Key == key && op.Type == oracle.Ok && !cited[op.Invoke] {
			if cited[op.Invoke] = true; op.F == "get" {
				gets, lastGet = append(gets, get{call{Op: op, text: textOf(op)}, -1}), max(lastGet, op.Return)
			}
		}
	}
	for i := range all {
		for j := 0; j < len(gets) && all[i].Key == key && all[i].F == "put" && all[i].Type == oracle.Ok; j++ {
			if all[i].Return < gets[j].Invoke {
				gets[j].hiddenBefore = all[i].Invoke
			}
		}
	}
	for i := range all {
		op := &all[i]
		if op.Key != key || op.Type == oracle.Fail || op.Invoke > lastGet || op.F == "get" && !cited[op.Invoke] {
			continue
		}
		c := call{op, textOf(op), op.Type != oracle.Ok || op.Return > lastGet}
		holds := func(g get) bool {
			return op.Invoke < g.Return && (op.Type != oracle.Ok || op.Return > g.hiddenBefore) &&
				(strings.HasPrefix(g.text, c.text) || op.F == "append" && strings.Contains(g.text, c.text))
		}
		if cited[op.Invoke] || slices.ContainsFunc(gets, holds) {
			calls = append(calls, c)
		}
	}
	return calls
}

// mostKept bounds the bytes that porcupine may keep of the states that it has been in.
const mostKept = 256 << 20

// hasOrder asks porcupine for a linearization.
func hasOrder(calls []call) (ordered, decided bool) {
	type state struct {
		text string
		// lost says that no get begins with the text, which is then left out.
		lost bool
		gets int
	}
	var operations []porcupine.Operation
	var seen []string
	for i, c := range calls {
		end := c.Return
		if c.optional {
			end = history.Forever
		} else if c.F == "get" {
			seen = append(seen, c.text)
		}
		operations = append(operations, porcupine.Operation{Input: &calls[i], Call: c.Invoke, Return: end})
	}
	slices.Sort(seen)
	room, seed := mostKept, maphash.MakeSeed()
	step := func(s state, c *call) (bool, state) {
		switch {
		case s.gets == len(seen):
			return true, s
		case room < 0:
			return false, s
		case c.F == "get":
			return !s.lost && s.text == c.text, state{text: s.text, gets: s.gets + 1}
		case c.F == "put":
			s.text, s.lost = "", false
		}
		text := s.text + c.text
		at, _ := slices.BinarySearch(seen, text)
		if s.lost || at == len(seen) || !strings.HasPrefix(seen[at], text) {
			return !c.optional, state{lost: true, gets: s.gets}
		}
		s.text = seen[at][:len(text)]
		return true, s
	}
	ordered = porcupine.CheckOperations(porcupine.Model{
		Init: func() any { return state{} },
		Step: func(s, c, _ any) (bool, any) {
			possible, next := step(s.(state), c.(*call))
			if possible {
				room -= len(calls)/8 + 128
			}
			return possible, next
		},
		Hash: func(s any) uint64 { return maphash.Comparable(seed, s.(state)) },
	}, operations)
	return ordered, ordered || room >= 0
}
