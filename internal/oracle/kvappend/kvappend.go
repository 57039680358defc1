// Package kvappend decides whether gets, puts and appends of strings are
// linearizable, key by key. A key starts as the empty string.
package kvappend

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/thesis/thesis/internal/oracle/definition"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/oracle/search"
	"github.com/thesis/thesis/pkg/oracle"
)

// ImpossibleRead is the class of every violation: a get returned a string that
// the key cannot have held.
const ImpossibleRead = "impossible-read"

// Oracle is this model's oracle.
var Oracle = definition.OfHistory("kv-append",
	func(h definition.History, _ definition.Options) (oracle.Finding, error) {
		return Check(h.Ops, h.Limits)
	},
	"kv-append")

// Check judges a history.
func Check(ops []*history.Op, limits search.Limits) (oracle.Finding, error) {
	groups, err := history.ByKey(ops)
	if err != nil {
		return oracle.Finding{}, err
	}
	keys, problems := make([]*key, len(groups)), make([]search.Problem[prefix], len(groups))
	for i, group := range groups {
		if keys[i], err = newKey(group); err != nil {
			return oracle.Finding{}, err
		}
		problems[i] = search.Problem[prefix]{Model: keys[i], Init: keys[i].empty(), Ops: keys[i].ops}
	}
	return search.Keys(problems, limits, func(i int, r search.Result) oracle.Finding { return keys[i].explain(r) }), nil
}

// prefix stands for a string by the range of the strings seen that begin with
// it. All that begin none are one state, the zero value, which is what spares the
// search from trying every order of appends that nobody read.
type prefix struct{ from, to, length int32 }

type kind uint8

const (
	get kind = iota
	put
	add
)

var kinds = map[string]kind{"get": get, "put": put, "append": add}

// key is a search.Model.
type key struct {
	ops   []*history.Op
	kinds []kind
	texts []string
	// seen holds what the gets returned, sorted.
	seen    []string
	visible func(source, op int) bool
}

func newKey(ops []*history.Op) (*key, error) {
	k := &key{}
	for _, op := range ops {
		kind, ok := kinds[op.F]
		if !ok {
			return nil, op.WrongModel("kv-append", "get, put and append")
		}
		if op.Type == oracle.Fail || op.Type == oracle.Info && kind == get {
			continue
		}
		text := ""
		if op.Value[0] == '"' {
			text = history.Text(op.Value)
		} else if kind != get || string(op.Value) != history.Null {
			return nil, op.Errorf("the kv-append model holds strings, not %s", history.Brief(op.Value))
		}
		k.ops, k.kinds, k.texts = append(k.ops, op), append(k.kinds, kind), append(k.texts, text)
		if kind == get {
			k.seen = append(k.seen, text)
		}
	}
	slices.Sort(k.seen)
	k.seen = slices.Compact(k.seen)
	k.visible = search.Visible(k.ops, func(op int) bool { return k.kinds[op] == put })
	return k, nil
}

func (k *key) empty() prefix { return prefix{to: int32(len(k.seen))} }

func (k *key) extend(p prefix, text string) prefix {
	seen := k.seen[p.from:p.to]
	from := sort.Search(len(seen), func(i int) bool { return seen[i][p.length:] >= text })
	n := sort.Search(len(seen)-from, func(i int) bool { return !strings.HasPrefix(seen[from+i][p.length:], text) })
	if n == 0 {
		return prefix{}
	}
	return prefix{p.from + int32(from), p.from + int32(from+n), p.length + int32(len(text))}
}

func (k *key) Step(state prefix, op int, _ bool) (prefix, bool) {
	switch k.kinds[op] {
	case get:
		return state, state.to > 0 && int(state.length) == len(k.texts[op]) && k.seen[state.from] == k.texts[op]
	case put:
		state = k.empty()
	case add:
	}
	state = k.extend(state, k.texts[op])
	// An info operation that nothing can see may as well not have happened.
	return state, state.to > 0 || k.ops[op].Type == oracle.Ok
}

func (k *key) Overwrites(op int, _ bool) bool { return k.kinds[op] == put }

func (k *key) Sources(op int) (sources []int) {
	for i := 0; k.kinds[op] == get && i < len(k.ops) && k.ops[i].Invoke < k.ops[op].Return; i++ {
		if k.visible(i, op) && k.partOf(i, op) {
			sources = append(sources, i)
		}
	}
	return sources
}

// partOf reports whether the text of a put or an append is in what a get returned.
func (k *key) partOf(write, read int) bool {
	return k.kinds[write] == put && strings.HasPrefix(k.texts[read], k.texts[write]) ||
		k.kinds[write] == add && strings.Contains(k.texts[read], k.texts[write])
}

// explain blames the last get of the core.
func (k *key) explain(r search.Result) oracle.Finding {
	culprit := r.Core[slices.IndexFunc(r.Core, func(op int) bool { return k.kinds[op] == get })]
	for _, op := range r.Ending {
		if k.kinds[op] == get {
			culprit = op
		}
	}
	read := k.ops[culprit]
	shown, omitted := r.Shown()
	ops := append(history.Pick(k.ops, shown), read)
	var steps []oracle.Step
	for _, i := range r.Ending {
		if op := k.ops[i]; op.Return < read.Invoke && k.kinds[i] != get && !k.partOf(i, culprit) {
			steps = append(steps, history.Order(op, read, "rt", "The %s of %s (#%d) finished before the get (#%d) began, and is not in what it returned.",
				op.F, history.Brief(op.Value), op.Invoke, read.Invoke))
		}
	}
	steps = append(steps, history.Say("No order that agrees with real time makes what each get returned, from the puts and appends that it could have seen."))
	if omitted > 0 {
		steps = append(steps, history.Omitted(omitted))
	}
	return oracle.Finding{
		Status: oracle.Violation, Class: ImpossibleRead, Witness: history.Witness(ops, steps...),
		Message: fmt.Sprintf("A get%s returned %s, which the key cannot have held then.", read.OnKey(), history.Brief(read.Value)),
	}
}
