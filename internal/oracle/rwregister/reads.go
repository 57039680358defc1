package rwregister

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

const none = -1

// version is a key's initial value, or the last write to it of a transaction that did not fail.
type version struct {
	value       []byte
	key, writer int32
	// source is the read by which its writer saw the version that it replaced, and next is a version
	// that replaced this one in that way. Each may be none.
	source, next int32
}

// read says that a transaction saw a version that is not its own.
type read struct {
	txn, version int32
	// replacement is the version that it then wrote in that one's place, or none.
	replacement int32
}

// write is a step that writes.
type write struct {
	value []byte
	txn   int32
	// version is none if it failed, or if its transaction wrote the key again.
	version int32
	failed  bool
	// twin is another transaction that wrote the same value and did not fail, or none.
	twin int32
}

// register is one key, while its steps are gone through.
type register struct {
	*checker
	// first is its initial version.
	key, first int32
	// writes are sorted by value. Of those of one value, the first is the one that a read is taken to have seen.
	writes []write
}

// observe finds the versions and who read each, and reports the anomalies that need no graph.
func (c *checker) observe() error {
	keys, err := c.parse()
	if err != nil {
		return err
	}
	for i, op := range c.txns {
		c.committed[i] = c.committed[i] || op.Type == oracle.Ok
	}
	r := register{checker: c}
	for key, steps := range keys {
		r.begin(key, steps)
		for own := r.first + 1; len(steps) > 0; {
			n := 1
			for n < len(steps) && steps[n].txn == steps[0].txn {
				n++
			}
			replacement := int32(none)
			if int(own) < len(c.versions) && c.versions[own].writer == steps[0].txn {
				replacement, own = own, own+1
			}
			if err := r.follow(steps[:n], replacement); err != nil {
				return err
			}
			steps = steps[n:]
		}
	}
	c.cutCircles()
	c.linkVersions()
	return nil
}

// begin makes the versions of a key, and sorts its writes.
func (r *register) begin(key int32, steps []step) {
	r.key, r.first, r.writes = key, int32(len(r.versions)), r.writes[:0]
	r.versions = append(r.versions, version{r.initial, key, none, none, none})
	for _, s := range steps {
		if s.writes {
			r.writes = append(r.writes, write{s.value, s.txn, none, r.txns[s.txn].Type == oracle.Fail, none})
		}
	}
	for i, w := range r.writes {
		if !w.failed && (i+1 == len(r.writes) || r.writes[i+1].txn != w.txn) {
			r.writes[i].version = int32(len(r.versions))
			r.versions = append(r.versions, version{w.value, key, w.txn, none, none})
		}
	}
	slices.SortFunc(r.writes, func(a, b write) int {
		if order := compareValues(a, b.value); order != 0 {
			return order
		} else if a.failed != b.failed && a.failed {
			return 1
		} else if a.failed != b.failed {
			return -1
		}
		return cmp.Or(cmp.Compare(a.txn, b.txn), cmp.Compare(b.version, a.version))
	})
	first := 0
	for i, w := range r.writes {
		if !bytes.Equal(w.value, r.writes[first].value) {
			first = i
		} else if !w.failed && w.txn != r.writes[first].txn {
			r.writes[first].twin = w.txn
		}
	}
}

// compareValues puts counting numbers in their order, which is that in which they are mostly written.
func compareValues(w write, value []byte) int {
	if len(w.value) != len(value) {
		return len(w.value) - len(value)
	}
	return bytes.Compare(w.value, value)
}

// follow goes through one transaction's steps on the key.
func (r *register) follow(steps []step, replacement int32) error {
	for i, s := range steps {
		if s.writes || i > 0 && bytes.Equal(s.value, steps[i-1].value) {
			continue
		}
		seen, named, err := r.versionSeen(s, steps[:i])
		if err != nil {
			return err
		}
		if i > 0 && !named {
			r.contradiction(s, steps[i-1])
		}
		if seen == none || i > 0 && r.isolation >= consistency.Snapshot {
			continue
		}
		if writer := r.versions[seen].writer; writer != none {
			r.committed[writer] = true
		}
		if i > 0 {
			replacement = none
		} else if replacement != none {
			r.versions[replacement].source = int32(len(r.reads))
		}
		r.reads = append(r.reads, read{s.txn, seen, replacement})
	}
	return nil
}

// versionSeen finds the version that a read saw, or none. It says whether it has named the read's anomaly.
func (r *register) versionSeen(s step, before []step) (seen int32, named bool, err error) {
	at, written := slices.BinarySearchFunc(r.writes, s.value, compareValues)
	if bytes.Equal(s.value, r.initial) {
		if written && !r.writes[at].failed {
			return none, false, r.txns[r.writes[at].txn].Errorf(
				"null is written to key %s here and read at line %d, but rw-register keeps null for a key's first value",
				r.name(r.key), r.txns[s.txn].Line)
		}
		return r.first, false, nil
	}
	if !written {
		r.wrongRead(UnwrittenValue, s, s.txn, "No transaction writes %[2]s to it.")
		return none, true, nil
	}
	isOwn := func(earlier step) bool { return earlier.writes && bytes.Equal(earlier.value, s.value) }
	switch w := r.writes[at]; {
	case w.twin != none:
		return none, false, r.txns[w.twin].Errorf(
			"%s is written to key %s here and at line %d, but rw-register needs one writer of each value that is read",
			history.Brief(s.value), r.name(r.key), r.txns[w.txn].Line)
	case w.failed:
		r.wrongRead(G1a, s, w.txn, "#%d, which writes %s, failed, so it did not happen.")
	case w.txn == s.txn && slices.ContainsFunc(before, isOwn):
		return none, false, nil
	case w.txn == s.txn:
		r.wrongRead(FutureRead, s, s.txn, "It writes %[2]s only after that read, and no other transaction does.")
	case w.version == none:
		r.wrongRead(G1b, s, w.txn, "#%d writes %s and then writes the key again, and others must see only the last.")
	default:
		return w.version, false, nil
	}
	return none, true, nil
}

// wrongRead reports a read. The format is given the position of another transaction, and the value.
func (r *register) wrongRead(class string, s step, other int32, format string) {
	r.report(r.proof(class, []int32{s.txn, other}, func() []oracle.Step {
		return []oracle.Step{r.saw(s.txn, r.key, s.value), history.Say(format, r.at(other), history.Brief(s.value))}
	}))
}

func (r *register) contradiction(s, before step) {
	r.report(r.proof(Internal, []int32{s.txn}, func() []oracle.Step {
		did := "read"
		if before.writes {
			did = "written"
		}
		return []oracle.Step{r.saw(s.txn, r.key, s.value),
			history.Say("It had just %s %s there.", did, history.Beside(before.value, s.value))}
	}))
}
