package listappend

import (
	"bytes"
	"slices"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// listFor is where an anomaly of a read belongs.
func (c *checker) listFor(class string) *history.Violations {
	if c.isolation == consistency.Uncommitted && class != UnwrittenValue && class != DuplicateElements {
		return &c.allowed
	}
	return &c.found
}

// wrongRead reports a read, unless its class has been met, and returns false. The format
// is given the position of another transaction, and then the elements at fault.
func (c *checker) wrongRead(class string, k *key, r read, other int32, format string, elements ...[]byte) bool {
	if list := c.listFor(class); !list.Has(class) {
		args := []any{c.at(other)}
		for _, e := range elements {
			args = append(args, history.Brief(e))
		}
		list.Add(c.violation(class, []int32{r.txn, other}, c.saw(k, r, elements...), history.Say(format, args...)))
	}
	return false
}

// diverges reports a read that is sound by itself, and is not a start of the longest.
func (c *checker) diverges(k *key, r, longest read) {
	list := c.listFor(IncompatibleOrder)
	if list.Has(IncompatibleOrder) {
		return
	}
	one, other, n := slices.Collect(history.Elements(r.value)), slices.Collect(history.Elements(longest.value)), 0
	for bytes.Equal(one[n], other[n]) {
		n++
	}
	list.Add(c.violation(IncompatibleOrder, []int32{r.txn, longest.txn},
		c.saw(k, r, one[n], other[n]), c.saw(k, longest, one[n], other[n]),
		history.Say("A list only grows at its end, but element %d is %s in one and %s in the other.",
			n+1, history.Brief(one[n]), history.Brief(other[n]))))
}

// checkOwn compares a read with the appends of its own transaction, and counts the others.
func (c *checker) checkOwn(k *key, r *read) bool {
	r.others = r.length
	for own := r.next - 1; own >= 0 && k.appends[own].txn == r.txn; own-- {
		if r.others--; r.others < 0 || k.order[r.others] != own {
			const says = "It had appended %[2]s, and a read ends with its own transaction's appends, in order."
			return c.wrongRead(Internal, k, *r, r.txn, says, k.appends[own].value)
		}
	}
	for _, w := range k.appends[r.next:] {
		if w.txn != r.txn {
			break
		}
		if w.place != unread && w.place < r.length {
			return c.wrongRead(Internal, k, *r, r.txn, "It appends %[2]s only after that read.", w.value)
		}
	}
	return true
}

// checkRepeat compares a read with the last of those before it, if that is of the same transaction.
func (c *checker) checkRepeat(k *key, before []read, r read) bool {
	if c.isolation < consistency.Snapshot || len(before) == 0 {
		return true
	}
	earlier := before[len(before)-1]
	if earlier.txn != r.txn || earlier.others == r.others {
		return true
	}
	if !c.found.Has(Internal) {
		differs := k.appends[k.order[min(earlier.others, r.others)]].value
		c.found.Add(c.violation(Internal, []int32{r.txn}, c.saw(k, r, differs), history.Say(
			"It had read %s, and its own appends do not make the difference, which begins at %s.",
			history.Showing(earlier.value, differs), history.Brief(differs))))
	}
	return false
}

// checkWhole holds a read to the end of the last transaction that it saw.
func (c *checker) checkWhole(k *key, r read) bool {
	if r.others == 0 {
		return true
	}
	last := int(k.order[r.others-1])
	if w := k.appends[last]; last+1 < len(k.appends) && k.appends[last+1].txn == w.txn {
		const says = "#%d appends %s and then %s, and others must see both or neither."
		return c.wrongRead(G1b, k, r, w.txn, says, w.value, k.appends[last+1].value)
	}
	return true
}

// checkProgramOrder looks, in the read that the order is of, for an append without an earlier one
// of the same transaction before it.
func (c *checker) checkProgramOrder(k *key, r read) bool {
	for place, i := range k.order {
		if i == 0 {
			continue
		}
		w, before := k.appends[i], k.appends[i-1]
		if before.txn == w.txn && (before.place == unread || int(before.place) > place) {
			const says = "#%d appends %s before %s, and the list does not have it there."
			return c.wrongRead(IncompatibleOrder, k, r, w.txn, says, before.value, w.value)
		}
	}
	return true
}

// saw is the step that gives a read, with some of its elements in sight however long it is.
func (c *checker) saw(k *key, r read, elements ...[]byte) oracle.Step {
	return history.Say("#%d read key %s as %s.", c.at(r.txn), k, history.Showing(r.value, elements...))
}
