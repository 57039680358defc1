// Package listappend checks transactions that append to lists and read them, in
// the manner of Kingsbury and Alvaro's Elle. A read reveals the order of a key's
// appends, that order reveals which transaction depends on which, and a cycle of
// dependencies is one of Adya's anomalies.
package listappend

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/oracle/definition"
	"github.com/thesis/thesis/internal/oracle/dependency"
	"github.com/thesis/thesis/internal/oracle/due"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// The classes of violation. Package dependency has those of cycles.
const (
	LostAppend        = "lost-append"
	LateAppend        = "late-append"
	UnwrittenValue    = "unwritten-value"
	DuplicateElements = "duplicate-elements"
	IncompatibleOrder = "incompatible-order"
	Internal          = "internal"
	G1a               = "G1a"
	G1b               = "G1b"
)

// checker holds a history. A transaction is named by its index in txns.
type checker struct {
	level     consistency.Level
	isolation consistency.Isolation
	txns      []*history.Op
	// committed is true of an ok transaction, and of an info one whose append was read.
	committed []bool
	keys      []*key
	promise   *due.Promise
	// found holds what the level forbids, and allowed what read-uncommitted lets pass.
	found, allowed history.Violations
}

// Oracle is this model's oracle.
var Oracle = definition.OfHistory("list-append", func(h definition.History, o options) (oracle.Finding, error) {
	promise, err := due.New(h, o.Within, appends)
	if err != nil {
		return oracle.Finding{}, err
	}
	return check(h.Ops, cmp.Or(o.Consistency, consistency.StrictSerializable), h.Limits.Steps, promise)
}, "list-append")

type options struct {
	definition.Options
	Consistency consistency.Level `json:"consistency"`
	Within      due.Within        `json:"within"`
}

// Check judges a history at a level. Only snapshot isolation can need a search,
// which steps bounds. The error blames an operation that the model cannot take.
func Check(ops []*history.Op, level consistency.Level, steps int64) (oracle.Finding, error) {
	return check(ops, level, steps, nil)
}

func check(ops []*history.Op, level consistency.Level, steps int64, promise *due.Promise) (oracle.Finding, error) {
	c := &checker{
		level: level, isolation: level.Rules().Isolation, txns: ops,
		committed: make([]bool, len(ops)), promise: promise,
	}
	if err := c.parse(); err != nil {
		return oracle.Finding{}, err
	}
	var lost *oracle.Finding
	for _, k := range c.keys {
		writers, err := c.writers(k)
		if err != nil {
			return oracle.Finding{}, err
		}
		if lost == nil {
			lost = c.lostAppend(k, writers)
		}
		c.holdToPromise(k)
		c.orderKey(k, writers)
	}
	// A lost append leaves other anomalies behind it by chance, so it is named before them.
	ofReads := c.found.Finding()
	c.found = nil
	c.found.Add(lost)
	c.found.Add(ofReads)
	if lost == nil && c.isolation > consistency.Uncommitted {
		c.found.Add(c.lostAfterSight())
	}
	gaveUp, late := c.findCycles(steps), promise.Finding(LateAppend)
	c.found.Add(late)
	if f := cmp.Or(c.found.Finding(), gaveUp, late); f != nil {
		return *f, nil
	}
	message := fmt.Sprintf("The history has no anomaly that %s forbids.", level)
	if !slices.ContainsFunc(c.keys, (*key).wasSeen) {
		message += " But every read was empty, so no append was seen to take effect."
	}
	notes := append(promise.Notes(), dependency.Allowed(c.allowed, level)...)
	return oracle.Finding{Status: oracle.OK, Message: message, Tolerated: notes}, nil
}

func (k *key) wasSeen() bool {
	return slices.ContainsFunc(k.reads, func(r read) bool { return len(r.value) > len(emptyList) })
}

// key gathers what was done to one list, in the order of txns.
type key struct {
	name    []byte
	appends []write
	reads   []read
	// order lists the appends that were read, as the list holds them.
	order []int32
	// tail lists the other committed transactions that appended, once each.
	tail []int32
}

type write struct {
	value []byte
	txn   int32
	// place is its index in order, or unread.
	place int32
}

const unread = -1

type read struct {
	value []byte
	txn   int32
	// next is the index in appends of the first that the history lists after this read.
	next int32
	// length counts its elements, and others those before its transaction's own.
	length, others int32
}

func (c *checker) parse() error {
	names := history.NewNumbering(0)
	for i, op := range c.txns {
		if op.F != "txn" && op.F != "" {
			return op.WrongModel("list-append", "txn")
		}
		if !history.IsList(op.Value) {
			return op.Errorf("a transaction is a list of steps, not %s", history.Brief(op.Value))
		}
		c.committed[i] = op.Type == oracle.Ok
		for step := range history.Elements(op.Value) {
			var parts [3][]byte
			whole := history.Unpack(step, parts[:])
			f, value := string(parts[0]), parts[2]
			isRead := (f == `"r"` || f == `":r"` || f == `"read"`) &&
				(history.IsList(value) || string(value) == history.Null)
			if !whole || !isAppend(f) && !isRead {
				return op.Errorf("a step of a transaction is [append key element] or [r key list], not %s",
					history.Brief(step))
			}
			n := names.Of(parts[1])
			if n == len(c.keys) {
				c.keys = append(c.keys, &key{name: parts[1]})
			}
			switch k := c.keys[n]; {
			case isAppend(f):
				k.appends = append(k.appends, write{value, int32(i), unread})
			case op.Type != oracle.Ok:
			case history.IsList(value):
				k.reads = append(k.reads, read{value: value, txn: int32(i), next: int32(len(k.appends))})
			default:
				k.reads = append(k.reads, read{value: emptyList, txn: int32(i), next: int32(len(k.appends))})
			}
		}
	}
	return nil
}

var emptyList = []byte("[]")

// writers finds the append of each element. A failed one may be tried again.
func (c *checker) writers(k *key) (map[string]int32, error) {
	writers := make(map[string]int32, len(k.appends))
	for i, w := range k.appends {
		earlier, repeated := writers[string(w.value)]
		switch {
		case !repeated, c.failed(k.appends[earlier].txn):
			writers[string(w.value)] = int32(i)
		case !c.failed(w.txn):
			return nil, c.txns[w.txn].Errorf(
				"%s is appended to key %s here and at line %d, but list-append needs each element of a key to be unique",
				history.Brief(w.value), k, c.txns[k.appends[earlier].txn].Line)
		}
	}
	return writers, nil
}

func (c *checker) failed(txn int32) bool { return c.txns[txn].Type == oracle.Fail }

func (k *key) String() string { return history.Brief([]byte(history.Text(k.name))) }

// violation reports the transactions that steps speak of.
func (c *checker) violation(class string, txns []int32, steps ...oracle.Step) *oracle.Finding {
	return &oracle.Finding{
		Status: oracle.Violation, Class: class, Witness: history.Witness(history.Pick(c.txns, txns), steps...),
		Message: dependency.Message(class, meanings, c.level),
	}
}

var meanings = map[string]string{
	LostAppend:              "A committed append is missing from a final read",
	UnwrittenValue:          "A read holds an element that nobody appended",
	DuplicateElements:       "A read holds an element twice",
	IncompatibleOrder:       "The appends to a key have no single order",
	Internal:                "A read contradicts its own transaction",
	dependency.G0:           "Transactions overwrote each other (a write cycle)",
	G1a:                     "A read holds the append of a transaction that failed (an aborted read)",
	G1b:                     "A read saw a transaction half done (an intermediate read)",
	dependency.G1c:          "Transactions each saw the effect of the other (circular information flow)",
	dependency.GSingle:      "A transaction missed an append that it had to follow (read skew, or a lost update)",
	dependency.GNonadjacent: "Transactions saw the appends of others in opposite orders (a long fork)",
	dependency.G2Item:       "Transactions each missed an append of the next (write skew)",
}

// at is the position by which a step names a transaction.
func (c *checker) at(txn int32) int64 { return c.txns[txn].Invoke }
