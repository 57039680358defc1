// Package set checks that a grow-only set keeps every acknowledged element, and
// holds none that nobody added. Only final reads must be up to date.
package set

import (
	"cmp"
	"slices"

	"github.com/thesis/thesis/internal/oracle/definition"
	"github.com/thesis/thesis/internal/oracle/due"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// The classes of violation.
const (
	// LostAdd: a final read lacks an element whose add was acknowledged before it began.
	LostAdd = "lost-add"
	// UnwrittenValue: a read holds an element that nobody had added.
	UnwrittenValue = "unwritten-value"
	// VanishedElement: with seen: stays, a final read lacks an element that a read had shown before it began.
	VanishedElement = "vanished-element"
	// DuplicateElement: with duplicates: forbid, a read holds an element more often than it had been added.
	DuplicateElement = "duplicate-element"
	// LateAdd: with within, a read lacks an element that was overdue when it began.
	LateAdd = "late-add"
)

// Oracle is this model's oracle.
var Oracle = definition.OfHistory("set", check, "set")

// checker holds what the keys of a history share.
type checker struct {
	options
	foreign bool
	// lastIsFinal says that each key's last successful read is final, as in Jepsen.
	lastIsFinal bool
	// broadcast says that the history is of a Maelstrom test, which has final reads even if they are not marked.
	// Only then does doubt, which tells of a read that may have been one, leave the answer open.
	broadcast bool
	doubt     *oracle.Finding
	// found holds the violations, which at first are only those that no option allows.
	found                history.Violations
	promise              *due.Promise
	duplicates, vanished sightings
	// stale counts reads, not elements.
	stale sightings
}

// sightings counts the elements to which one thing happened, and keeps the first as a violation.
type sightings struct {
	count   int64
	first   *oracle.Finding
	example string
}

func check(h definition.History, o options) (oracle.Finding, error) {
	groups, err := history.ByKey(h.Ops)
	if err != nil {
		return oracle.Finding{}, err
	}
	marked := slices.ContainsFunc(h.Ops, func(op *history.Op) bool { return op.Final })
	c := &checker{options: o, foreign: h.Foreign, lastIsFinal: h.Foreign && !marked}
	c.broadcast = slices.ContainsFunc(h.Ops, func(op *history.Op) bool { return op.Broadcast })
	if c.promise, err = due.New(h, o.Within, func(op *history.Op) bool { return op.F == "add" }); err != nil {
		return oracle.Finding{}, err
	}
	var open *oracle.Finding
	for _, group := range groups {
		k, err := c.newKey(group)
		if err != nil {
			return oracle.Finding{}, err
		}
		k.judge()
		open = cmp.Or(open, k.undecided())
	}
	if o.Seen == stays {
		c.found.Add(c.vanished.first)
	}
	if o.Duplicates == forbid {
		c.found.Add(c.duplicates.first)
	}
	promised := c.promise.Finding(LateAdd)
	// What is lost is always late too.
	if !c.found.Has(LostAdd) {
		c.found.Add(promised)
	}
	if c.broadcast {
		open = cmp.Or(c.doubt, open)
	}
	return *cmp.Or(c.found.Finding(), promised, open, c.passed()), nil
}
