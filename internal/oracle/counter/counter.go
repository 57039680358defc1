// Package counter checks that each read of a counter lies between what was acknowledged and what was attempted.
package counter

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/oracle/definition"
	"github.com/thesis/thesis/internal/oracle/due"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// The classes of violation.
const (
	// LostAdd: a final read lacks what was acknowledged before it began.
	LostAdd = "lost-add"
	// Overcount: a read, and at eventual a final one, counts more than had been attempted when it ended.
	Overcount = "overcount"
	// ImpossibleSum: a final or last read is within its bounds, but no choice of the adds in doubt gives it.
	ImpossibleSum = "impossible-sum"
	// StaleRead: at linearizable, a read that is not final lacks what was acknowledged before it began.
	StaleRead = "stale-read"
	// BackwardRead: at linearizable, a read lacks what an earlier read had shown.
	BackwardRead = "backward-read"
	// LateAdd: with within, a read lacks what was overdue when it began.
	LateAdd = "late-add"
)

// classes are in the order in which a finding lists them.
var classes = []string{LostAdd, Overcount, ImpossibleSum, StaleRead, BackwardRead}

// The levels of consistency.
const (
	linearizable = "linearizable"
	eventual     = "eventual"
)

// Oracle is this model's oracle.
var Oracle = definition.OfHistory("counter", check, "counter", "g-counter", "pn-counter")

type options struct {
	definition.Options
	Consistency string     `json:"consistency"`
	Within      due.Within `json:"within"`
}

// Validate refuses a level that does not exist.
func (o options) Validate() error {
	if o.Consistency != "" && o.Consistency != linearizable && o.Consistency != eventual {
		return fmt.Errorf("consistency is linearizable or eventual, not %.40q", o.Consistency)
	}
	return o.Options.Validate()
}

// checker holds what the keys of a history share.
type checker struct {
	eventual bool
	// lastIsFinal says that each key's last successful read stands for a final one, since none is marked.
	lastIsFinal bool
	// needsFinals says that a PASS needs a final read after each acknowledged add.
	needsFinals bool
	promise     *due.Promise
	// steps is how much more work may go into sums of the adds in doubt.
	steps int64
	// wrong holds the first violation of each class, and open the first reason why there can be no PASS.
	wrong map[string]*oracle.Finding
	open  *oracle.Finding
	tally
}

func check(h definition.History, o options) (oracle.Finding, error) {
	groups, err := history.ByKey(h.Ops)
	if err != nil {
		return oracle.Finding{}, err
	}
	c := &checker{eventual: o.Consistency == eventual, steps: h.Limits.Steps, wrong: map[string]*oracle.Finding{}}
	marked := slices.ContainsFunc(h.Ops, func(op *history.Op) bool { return op.Final })
	c.lastIsFinal = h.Foreign && c.eventual && !marked
	c.needsFinals = c.eventual || !h.Foreign
	// At linearizable, every add is due at once.
	if c.eventual {
		if c.promise, err = due.New(h, o.Within, func(op *history.Op) bool { return op.F == "add" }); err != nil {
			return oracle.Finding{}, err
		}
	}
	for _, ops := range groups {
		k, err := newKey(ops)
		if err != nil {
			return oracle.Finding{}, err
		}
		c.judge(k)
	}
	var wrong history.Violations
	for _, class := range classes {
		wrong.Add(c.wrong[class])
	}
	late := reworded(c.promise.Finding(LateAdd), o.Within)
	wrong.Add(late)
	return *cmp.Or(wrong.Finding(), late, c.open, c.blind(), c.passed()), nil
}

// found keeps the first violation of a class, and spends no time on the witness of a second.
func (c *checker) found(class string, explain func() (message string, _ *oracle.Witness)) {
	if c.wrong[class] == nil {
		message, witness := explain()
		c.wrong[class] = &oracle.Finding{Status: oracle.Violation, Class: class, Message: message, Witness: witness}
	}
}
