// Package rwregister checks transactions that read and write registers. A read names the write that it
// saw, and not the order of the writes. Up to read-committed that is enough. Above, the history is valid
// only if the writes to each key have some order that closes no cycle, and that order is searched for.
package rwregister

import (
	"cmp"
	"fmt"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/oracle/definition"
	"github.com/thesis/thesis/internal/oracle/dependency"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// The classes of violation. Package dependency has those of cycles.
const (
	UnwrittenValue = "unwritten-value"
	CyclicVersions = "cyclic-versions"
	G1a            = "G1a"
	G1b            = "G1b"
	FutureRead     = "future-read"
	Internal       = "internal"
	LostUpdate     = "lost-update"
)

// forbiddenFrom is the least isolation that forbids each of those.
var forbiddenFrom = map[string]consistency.Isolation{
	UnwrittenValue: consistency.Uncommitted, CyclicVersions: consistency.Uncommitted,
	G1a: consistency.Committed, G1b: consistency.Committed, FutureRead: consistency.Committed,
	Internal: consistency.Snapshot, LostUpdate: consistency.Snapshot,
}

var meanings = map[string]string{
	UnwrittenValue:          "A read returned a value that nobody wrote",
	CyclicVersions:          "The writes to a key each replaced the next, in a circle",
	G1a:                     "A read returned the write of a transaction that failed (an aborted read)",
	G1b:                     "A read saw a transaction half done (an intermediate read)",
	FutureRead:              "A read returned what its own transaction wrote only afterwards",
	Internal:                "A read contradicts its own transaction",
	LostUpdate:              "Two transactions read one value and each replaced it (a lost update)",
	dependency.G0:           "Transactions overwrote each other (a write cycle)",
	dependency.G1c:          "Transactions each saw the effect of the other (circular information flow)",
	dependency.GSingle:      "A transaction missed a write that it had to follow (read skew)",
	dependency.GNonadjacent: "Transactions saw the writes of others in opposite orders (a long fork)",
	dependency.G2Item:       "Transactions each missed a write of the next (write skew)",
}

// Oracle is this model's oracle.
var Oracle = definition.OfHistory("rw-register", func(h definition.History, o options) (oracle.Finding, error) {
	return Check(h.Ops, cmp.Or(o.Consistency, consistency.StrictSerializable), h.Limits.Steps)
}, "rw-register")

type options struct {
	definition.Options
	Consistency consistency.Level `json:"consistency"`
}

// checker holds a history, or some of one. A transaction is named by its index in txns.
type checker struct {
	level     consistency.Level
	isolation consistency.Isolation
	txns      []*history.Op
	// committed is true of an ok transaction, and of an info one whose write was read.
	committed []bool
	sessions  []int32
	keys      [][]byte
	// initial is what a key holds before any write.
	initial []byte
	// versions and reads are grouped by key. A key's first version is the initial one.
	versions []version
	reads    []read
	// found holds what the level forbids, and allowed what it lets pass. Neither is kept of a part of a history.
	found, allowed history.Violations
	partial        bool
}

// Check judges a history at a level, in at most so many steps of search.
// The error blames an operation that the model cannot take.
func Check(ops []*history.Op, level consistency.Level, steps int64) (oracle.Finding, error) {
	rules := level.Rules()
	c := &checker{
		level: level, isolation: rules.Isolation, txns: ops,
		committed: make([]bool, len(ops)), sessions: dependency.Sessions(rules.Order, ops),
	}
	if err := c.observe(); err != nil {
		return oracle.Finding{}, err
	}
	decided := c.findCycles(steps)
	if f := c.found.Finding(); f != nil {
		return *f, nil
	} else if !decided {
		const gaveUp = "The search for an order of the writes reached its limit on steps."
		return oracle.Finding{Status: oracle.Limit, Message: gaveUp}, nil
	}
	notes := dependency.Allowed(c.allowed, level)
	if string(c.initial) != history.Null {
		const text = "Keys were taken to begin as 0, which is read and never written, since no read returned null."
		notes = append(notes, oracle.Note{Kind: "initial-zero", Text: text})
	}
	message := fmt.Sprintf("The history has no anomaly that %s forbids.", level)
	return oracle.Finding{Status: oracle.OK, Message: message, Tolerated: notes}, nil
}

// report keeps a proof, if its class is new.
func (c *checker) report(p proof) {
	list := &c.found
	if c.isolation < forbiddenFrom[p.class] {
		list = &c.allowed
	}
	if !c.partial && !list.Has(p.class) {
		*list = append(*list, oracle.Anomaly{
			Class: p.class, Message: dependency.Message(p.class, meanings, c.level),
			Witness: history.Witness(p.ops, p.steps()...),
		})
	}
}
