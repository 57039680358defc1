// Package queue checks that each element that was enqueued comes out as often as is promised, and that
// nothing else does. It asks nothing of their order.
package queue

import (
	"cmp"
	"slices"
	"time"

	"github.com/thesis/thesis/internal/oracle/definition"
	"github.com/thesis/thesis/internal/oracle/due"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// The classes of violation.
const (
	// UnwrittenValue: an element came out of a key that nobody had put it in.
	UnwrittenValue = "unwritten-value"
	// LostElement: more acknowledged elements never came out of a drained key than unknown dequeues can have taken.
	LostElement = "lost-element"
	// DuplicateDelivery: an element came out more often than it had been enqueued.
	DuplicateDelivery = "duplicate-delivery"
	// LateElement: with within, a node found a key empty, and later gave an element that had then been overdue.
	LateElement = "late-element"
)

// The operations. Jepsen's drain dequeues until the queue is empty, and returns a list.
const (
	enqueue = "enqueue"
	dequeue = "dequeue"
	drain   = "drain"
)

// Oracle is this model's oracle.
var Oracle = definition.OfHistory("queue", check, "queue")

// checker holds what the keys of a history share.
type checker struct {
	options
	definition.History
	// unmarked says that nothing tells the final drain from the load, so each key's last answer decides.
	unmarked bool
	// queuesLists says that some element is a list, so a dequeue that returns one is no batch.
	queuesLists bool
	promise     *due.Promise
	// loadEnd is where the last enqueue began. The dequeues after it are the drain, marked or not.
	loadEnd int64
	// watched is the longest that a key was still asked after an element had come out of it.
	watched time.Duration

	acknowledged, delivered int
	unwritten, duplicates   sightings
	// Of the acknowledged elements that never came out, some are lost, unknown dequeues excuse others, and
	// for the undrained no drain has looked.
	lost, excused, undrained sightings
	// doubtful counts the excused elements of keys where one more would have been excused too, and
	// exposed the elements whose loss nothing could have excused.
	doubtful, exposed int
	// open is the first reason why the history cannot pass.
	open *oracle.Finding
}

// sightings counts how often one thing happened to an element. It has an example, and a violation if that is one.
type sightings struct {
	// Of the count, the violation tells of so many if that is more than one.
	count, told int
	example     string
	first       *oracle.Finding
}

func check(h definition.History, o options) (oracle.Finding, error) {
	groups, err := history.ByKey(h.Ops)
	if err != nil {
		return oracle.Finding{}, err
	}
	c := &checker{options: o, History: h, unmarked: h.Foreign && !slices.ContainsFunc(h.Ops, isMarked)}
	for _, op := range h.Ops {
		if op.F == enqueue {
			c.loadEnd, c.queuesLists = op.Invoke, c.queuesLists || history.IsList(op.Value)
		}
	}
	if c.promise, err = due.New(h, o.Within, func(op *history.Op) bool { return op.F == enqueue }); err != nil {
		return oracle.Finding{}, err
	}
	for _, group := range groups {
		k, err := c.newKey(group)
		if err != nil {
			return oracle.Finding{}, err
		}
		k.follow()
		k.account()
		k.holdToPromise()
	}
	var wrong history.Violations
	wrong.Add(c.unwritten.violation("elements came out that had not been enqueued", false))
	if o.forbidsLosses() {
		wrong.Add(c.lost.violation("elements were "+o.fate(), c.excused.count+c.undrained.count > 0))
	}
	if o.forbidsDuplicates() {
		wrong.Add(c.duplicates.violation("deliveries were repeats", false))
	}
	promised := c.lateness()
	wrong.Add(promised)
	return *cmp.Or(wrong.Finding(), promised, c.open, c.unseen(), c.passed()), nil
}

func isMarked(op *history.Op) bool { return op.Final || op.F == drain }
