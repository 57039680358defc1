package foreign

import (
	"errors"
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// unseen is the vacuity of keys that hold one value, and begin with one of first.
func unseen(first ...string) func([][]*history.Op) error {
	return func(groups [][]*history.Op) error {
		for _, ops := range groups {
			for _, op := range ops {
				seen, reads := op.Value, op.F == "read" || op.F == "get"
				if op.F == "cas" {
					seen, _, reads = history.Pair(op.Value)
				}
				if op.Type == oracle.Ok && reads && !slices.Contains(first, string(seen)) {
					return nil
				}
			}
		}
		return errors.New("no read saw anything but the first value")
	}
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

var (
	errEmpty = errors.New("every read was empty")
	errOwn   = errors.New("no transaction read an append of another")
)

func hasElements(list []byte) bool { return history.IsList(list) && len(list) > len("[]") }

func emptySets(groups [][]*history.Op) error {
	holds := func(op *history.Op) bool { return op.Type == oracle.Ok && op.F == "read" && hasElements(op.Value) }
	if slices.ContainsFunc(groups, func(ops []*history.Op) bool { return slices.ContainsFunc(ops, holds) }) {
		return nil
	}
	return errEmpty
}

// emptyLists is the vacuity of transactions. One would read its own append even if every commit were lost.
func emptyLists(groups [][]*history.Op) error {
	why := errEmpty
	for _, op := range groups[0] {
		if op.Type != oracle.Ok {
			continue
		}
		own := map[string]int{}
		for _, s := range stepsOf(op) {
			if key := string(s.key); s.appends {
				own[key]++
			} else if len(slices.Collect(history.Elements(s.value))) > own[key] {
				return nil
			} else if hasElements(s.value) {
				why = errOwn
			}
		}
	}
	return why
}
