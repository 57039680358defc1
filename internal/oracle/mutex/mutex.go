// Package mutex decides whether the acquires and releases of a lock are
// linearizable. As in Knossos, any process may release a lock that is held.
package mutex

import (
	"github.com/thesis/thesis/internal/oracle/definition"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/oracle/search"
	"github.com/thesis/thesis/pkg/oracle"
)

// The classes of violation.
const (
	// TwoHolders: a lock was acquired while it was held.
	TwoHolders = "two-holders"
	// UnheldRelease: a lock was released while it was free.
	UnheldRelease = "unheld-release"
)

// Oracle is this model's oracle.
var Oracle = definition.OfHistory("mutex", func(h definition.History, _ definition.Options) (oracle.Finding, error) {
	return Check(h.Ops, h.Limits)
}, "mutex")

// Check judges a history. Each key is a lock, and starts free.
func Check(ops []*history.Op, limits search.Limits) (oracle.Finding, error) {
	groups, err := history.ByKey(ops)
	if err != nil {
		return oracle.Finding{}, err
	}
	problems := make([]search.Problem[bool], len(groups))
	for i, group := range groups {
		var l lock
		for _, op := range group {
			if op.F != "acquire" && op.F != "release" {
				return oracle.Finding{}, op.WrongModel("mutex", "acquire and release")
			}
			if op.Type != oracle.Fail {
				l.ops = append(l.ops, op)
			}
		}
		l.visible = search.Visible(l.ops, func(int) bool { return true })
		problems[i] = search.Problem[bool]{Model: l, Ops: l.ops}
	}
	first := decide(problems, limits)
	if first.Status != oracle.Violation {
		return first, nil
	}
	var found history.Violations
	found.Add(&first)
	for _, p := range problems {
		for f, class := range classes {
			if !found.Has(class) {
				found.Add(counted(p, surplus(p.Ops, f, f == "release")))
			}
		}
	}
	return *found.Finding(), nil
}

// classes holds the class of each operation that happens once too often.
var classes = map[string]string{"acquire": TwoHolders, "release": UnheldRelease}

// decide finds a certificate, or one violation.
func decide(problems []search.Problem[bool], limits search.Limits) oracle.Finding {
	for _, p := range problems {
		for _, f := range []string{"acquire", "release"} {
			// The search explains a short stretch better.
			if core := surplus(p.Ops, f, false); len(core) > history.Handful {
				return *counted(p, core)
			}
		}
	}
	return search.Keys(problems, limits, func(i int, r search.Result) oracle.Finding { return explain(problems[i], r) })
}

// counted explains a surplus, or returns nil if there is none.
func counted(p search.Problem[bool], core []int) *oracle.Finding {
	if core == nil {
		return nil
	}
	return new(explain(p, search.Result{Core: core, Ending: core[max(0, len(core)-history.Handful):]}))
}

// lock is a search.Model whose state says whether it is held.
type lock struct {
	ops     []*history.Op
	visible func(source, op int) bool
}

func (l lock) Step(held bool, op int, trusted bool) (next, ok bool) {
	next = l.ops[op].F == "acquire"
	return next, trusted || next != held
}

func (l lock) Overwrites(_ int, trusted bool) bool { return trusted }

func (l lock) Sources(op int) (sources []int) {
	for i := 0; i < len(l.ops) && l.ops[i].Invoke < l.ops[op].Return; i++ {
		if l.visible(i, op) && l.ops[i].F != l.ops[op].F {
			sources = append(sources, i)
		}
	}
	return sources
}

func explain(p search.Problem[bool], r search.Result) oracle.Finding {
	shown, omitted := r.Shown()
	ops, last := history.Pick(p.Ops, shown), p.Ops[r.Ending[len(r.Ending)-1]]
	steps := []oracle.Step{excess(p.Ops, history.Pick(p.Ops, r.Core), last.F)}
	switch before := latestBefore(p.Ops, last); {
	case len(ops)+omitted > 1:
	case before == nil:
		steps[0] = history.Say("The lock starts free, and nothing had acquired it before the release (#%d).", last.Invoke)
	default:
		ops, steps[0] = append(ops, before), history.Order(before, last, "rt",
			"The %s (#%d) finished before the %s (#%d) began, and nothing can have undone it in between.", before.F, before.Invoke, last.F, last.Invoke)
	}
	if omitted > 0 {
		steps = append(steps, history.Omitted(omitted))
	}
	f := oracle.Finding{Status: oracle.Violation, Witness: history.Witness(ops, steps...)}
	if f.Class, f.Message = TwoHolders, "The lock"+last.OnKey()+" was acquired while it was held."; last.F == "release" {
		f.Class, f.Message = UnheldRelease, "The lock"+last.OnKey()+" was released while it was free."
	}
	return f
}

// excess counts, over the time that core spans, the operations f that happened and
// the others that may have. It says so if those are too few to lie between them.
func excess(all, core []*history.Op, f string) oracle.Step {
	from, to := int64(history.Forever), int64(0)
	for _, op := range core {
		if op.F == f {
			from, to = min(from, op.Invoke), max(to, op.Return)
		}
	}
	sure, others := 0, 0
	for _, op := range all {
		if op.F == f && op.Invoke >= from && op.Deadline() <= to {
			sure++
		} else if op.F != f && op.Deadline() > from && op.Invoke < to {
			others++
		}
	}
	if sure-others < 2 {
		return history.Say("No order that agrees with real time lets acquires and releases alternate, starting from a free lock.")
	}
	return history.Say("Acquires and releases must alternate, but from record %d to %d there were %d %ss, and at most %d of the other kind.", from, to, sure, f, others)
}

// latestBefore is the last operation to begin among those that finished before op began.
func latestBefore(ops []*history.Op, op *history.Op) (latest *history.Op) {
	for _, o := range ops {
		if o.Deadline() < op.Invoke {
			latest = o
		}
	}
	return latest
}
