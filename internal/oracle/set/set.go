// Package set checks that a grow-only set keeps every acknowledged element, and
// holds none that nobody added. Only final reads must be up to date.
package set

import (
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/oracle/definition"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// The classes of violation.
const (
	// LostAdd: a final read lacks an element whose add was acknowledged before it began.
	LostAdd = "lost-add"
	// UnwrittenValue: a read holds an element that nobody had added.
	UnwrittenValue = "unwritten-value"
)

// Oracle is this model's oracle.
var Oracle = definition.OfHistory("set", func(h definition.History, _ definition.Options) (oracle.Finding, error) {
	return Check(h.Ops, h.Foreign)
}, "set")

// Check judges a history. If lastIsFinal is set and no read is marked final, each
// key's last successful read is, as in Jepsen.
func Check(ops []*history.Op, lastIsFinal bool) (oracle.Finding, error) {
	groups, err := history.ByKey(ops)
	if err != nil {
		return oracle.Finding{}, err
	}
	lastIsFinal = lastIsFinal && !slices.ContainsFunc(ops, func(op *history.Op) bool { return op.Final })
	finding := oracle.Finding{Status: oracle.OK, Message: "Every acknowledged element was kept, and no other appeared."}
	if lastIsFinal {
		finding.Message += " No read is marked final, so only the last had to hold them all."
	}
	for _, group := range groups {
		k, err := newKey(group, lastIsFinal)
		if err != nil {
			return oracle.Finding{}, err
		}
		f := k.judge()
		if f.Status == oracle.Violation && finding.Status != oracle.Violation || f.Status == oracle.Unknown && finding.Status == oracle.OK {
			finding = f
		}
	}
	return finding, nil
}

// element is what is known of one element.
type element struct {
	// tried is the first add that may have happened, acknowledged the first to be
	// acknowledged, and refused one that failed.
	tried, acknowledged, refused *history.Op
	// seenBy is the latest read examined that holds it.
	seenBy *history.Op
	// kept says that a final read holds it.
	kept bool
}

type key struct {
	numbers  *history.Numbering
	elements []element
	reads    []*history.Op
	// last is the read that counts as final although it is not marked.
	last *history.Op
}

func newKey(ops []*history.Op, lastIsFinal bool) (*key, error) {
	k := &key{numbers: history.NewNumbering(len(ops))}
	for _, op := range ops {
		switch {
		case op.F == "add":
			k.add(op)
		case op.F != "read":
			return nil, op.WrongModel("set", "add and read")
		case op.Type != oracle.Ok:
		case !history.IsList(op.Value) && string(op.Value) != history.Null:
			return nil, op.Errorf("a read of a set returns a list, not %s", history.Brief(op.Value))
		default:
			k.reads = append(k.reads, op)
			if lastIsFinal && (k.last == nil || op.Return > k.last.Return) {
				k.last = op
			}
		}
	}
	return k, nil
}

func (k *key) add(op *history.Op) {
	n := k.numbers.Of(op.Value)
	if n == len(k.elements) {
		k.elements = append(k.elements, element{})
	}
	e := &k.elements[n]
	if op.Type == oracle.Fail {
		e.refused = op
	} else if e.tried == nil {
		e.tried = op
	}
	if op.Type == oracle.Ok && (e.acknowledged == nil || op.Return < e.acknowledged.Return) {
		e.acknowledged = op
	}
}

func (k *key) judge() oracle.Finding {
	for _, read := range k.reads {
		final := read.Final || read == k.last
		for v := range history.Elements(read.Value) {
			n, known := k.numbers.Find(v)
			if !known {
				return unadded(read, v, element{})
			}
			e := &k.elements[n]
			if e.tried == nil || e.tried.Invoke > read.Return {
				return unadded(read, v, *e)
			}
			e.seenBy, e.kept = read, e.kept || final
		}
		if !final {
			continue
		}
		if lost := k.lostBy(read); len(lost) > 0 {
			return loss(read, lost)
		}
	}
	for _, e := range k.elements {
		if add := e.acknowledged; add != nil && !e.kept {
			return oracle.Finding{Status: oracle.Unknown, Message: fmt.Sprintf(
				"No final read began after the add of %s%s (#%d), so whether it was kept is not known.", history.Brief(add.Value), add.OnKey(), add.Invoke)}
		}
	}
	return oracle.Finding{Status: oracle.OK}
}

// lostBy lists the adds that the read just examined should have seen and did not.
func (k *key) lostBy(read *history.Op) (lost []*history.Op) {
	for _, e := range k.elements {
		if e.acknowledged != nil && e.acknowledged.Return < read.Invoke && e.seenBy != read {
			lost = append(lost, e.acknowledged)
		}
	}
	return lost
}

func loss(read *history.Op, lost []*history.Op) oracle.Finding {
	const shown = 3
	ops := []*history.Op{read}
	var steps []oracle.Step
	for _, add := range lost[:min(shown, len(lost))] {
		ops = append(ops, add)
		steps = append(steps, history.Order(add, read, "rt",
			"The add of %s (#%d) was acknowledged before the final read (#%d) began, and is not in it.", history.Brief(add.Value), add.Invoke, read.Invoke))
	}
	message := fmt.Sprintf("The acknowledged add of %s%s was lost.", history.Brief(lost[0].Value), read.OnKey())
	if len(lost) > 1 {
		message = fmt.Sprintf("%d acknowledged adds%s were lost.", len(lost), read.OnKey())
	}
	return oracle.Finding{Status: oracle.Violation, Class: LostAdd, Message: message, Witness: history.Witness(ops, steps...)}
}

func unadded(read *history.Op, v []byte, e element) oracle.Finding {
	text := history.Brief(v)
	ops, why := []*history.Op{read}, history.Say("The read (#%d) holds %s, and no operation adds it.", read.Invoke, text)
	switch {
	case e.tried != nil:
		ops, why = append(ops, e.tried), history.Order(read, e.tried, "rt",
			"The read (#%d) holds %s, but finished before the first add of it (#%d) began.", read.Invoke, text, e.tried.Invoke)
	case e.refused != nil:
		ops, why = append(ops, e.refused), history.Say(
			"The read (#%d) holds %s, but its add (#%d) failed, so it did not happen.", read.Invoke, text, e.refused.Invoke)
	}
	return oracle.Finding{
		Status: oracle.Violation, Class: UnwrittenValue, Witness: history.Witness(ops, why),
		Message: fmt.Sprintf("A read%s holds %s, which had not been added.", read.OnKey(), text),
	}
}
