package foreign

import (
	"errors"
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// unseen is the vacuity of keys that hold one value, and begin with one of first. A write may
// put that value back, so a read of it counts too if it follows an acknowledged write.
func unseen(first ...string) func([][]*history.Op) error {
	return func(groups [][]*history.Op) error {
		for _, ops := range groups {
			written := int64(history.Forever)
			for _, op := range ops {
				seen, reads := op.Value, op.F == "read" || op.F == "get"
				if op.F == "cas" {
					seen, _, _ = history.Pair(op.Value)
				}
				if op.Type == oracle.Ok && (reads || op.F == "cas") &&
					(written < op.Invoke || !slices.Contains(first, string(seen))) {
					return nil
				}
				if !reads {
					written = min(written, op.Deadline())
				}
			}
		}
		return errors.New("no read saw a write, or began after one had succeeded on its key")
	}
}

// untried is the vacuity of locks.
func untried(groups [][]*history.Op) error {
	for _, ops := range groups {
		granted, answered := false, 0
		for _, op := range ops {
			switch {
			case op.F == "release" && op.Type == oracle.Ok:
				return nil
			case op.F == "acquire" && op.Type != oracle.Info:
				granted, answered = granted || op.Type == oracle.Ok, answered+1
			}
		}
		if granted && answered > 1 {
			return nil
		}
	}
	return errors.New("no lock was both acquired, and released or asked for again")
}

var errEmpty = errors.New("every read was empty")

func hasElements(list []byte) bool { return history.IsList(list) && len(list) > len("[]") }

func emptySets(groups [][]*history.Op) error {
	holds := func(op *history.Op) bool { return op.Type == oracle.Ok && op.F == "read" && hasElements(op.Value) }
	if slices.ContainsFunc(groups, func(ops []*history.Op) bool { return slices.ContainsFunc(ops, holds) }) {
		return nil
	}
	return errEmpty
}

// emptyLists is the vacuity of transactions. One that reads its own append shows something
// only if nothing else was there to be read: it would do so too if every commit were lost.
func emptyLists(groups [][]*history.Op) error {
	readOwn, shared := false, false
	// users holds the first transaction to append to each key, and the first to read it.
	users := map[bool]map[string]*history.Op{false: {}, true: {}}
	for _, op := range groups[0] {
		if op.Type != oracle.Ok {
			continue
		}
		own := map[string]int{}
		for _, s := range stepsOf(op) {
			key := string(s.key)
			if other := users[!s.appends][key]; other != nil && other != op {
				shared = true
			} else if users[s.appends][key] == nil {
				users[s.appends][key] = op
			}
			if s.appends {
				own[key]++
			} else if len(slices.Collect(history.Elements(s.value))) > own[key] {
				return nil
			} else {
				readOwn = readOwn || hasElements(s.value)
			}
		}
	}
	switch {
	case !readOwn:
		return errEmpty
	case shared:
		return errors.New("no transaction read an append of another")
	}
	return nil
}
