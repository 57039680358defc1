package listappend

import (
	"bytes"
	"slices"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// inferOrder takes the order of a key's appends from its longest read, and finds
// the anomalies that need no cycle.
func (c *checker) inferOrder(k *key, writers map[string]int32) *oracle.Finding {
	if len(k.reads) == 0 {
		return nil
	}
	longest := slices.MaxFunc(k.reads, func(a, b read) int { return len(a.value) - len(b.value) })
	// sizes[n] is the size of the text of the first n elements, brackets included.
	sizes := append(make([]int, 0, len(k.appends)+1), len(emptyList))
	size := 1
	for v := range history.Elements(longest.value) {
		if f := c.place(k, longest, v, writers); f != nil {
			return f
		}
		size += len(v) + 1
		sizes = append(sizes, size)
	}
	for i := range k.reads {
		r := &k.reads[i]
		n, whole := slices.BinarySearch(sizes, len(r.value))
		if !whole || !bytes.HasPrefix(longest.value, r.value[:len(r.value)-1]) {
			return c.diverges(k, *r, longest, writers)
		}
		r.length = int32(n)
		if f := c.checkRead(k, i); f != nil {
			return f
		}
	}
	return c.checkProgramOrder(k, longest)
}

// place puts the next element of a read in the key's order.
func (c *checker) place(k *key, r read, v []byte, writers map[string]int32) *oracle.Finding {
	i, written := writers[string(v)]
	if !written {
		return c.violation(UnwrittenValue, []int32{r.txn}, c.saw(k, r, v),
			history.Say("No transaction appends %s to it.", history.Brief(v)))
	}
	w := &k.appends[i]
	switch {
	case c.failed(w.txn):
		return c.violation(G1a, []int32{r.txn, w.txn}, c.saw(k, r, v),
			history.Say("#%d, which appends %s, failed, so it did not happen.", c.at(w.txn), history.Brief(v)))
	case w.place != unread:
		return c.violation(DuplicateElements, []int32{r.txn, w.txn}, c.saw(k, r, v),
			history.Say("Only #%d appends %s, and only once.", c.at(w.txn), history.Brief(v)))
	}
	w.place, k.order, c.committed[w.txn] = int32(len(k.order)), append(k.order, i), true
	return nil
}

// diverges explains a read that is not a start of the longest. What is wrong with
// it by itself is the better explanation.
func (c *checker) diverges(k *key, r, longest read, writers map[string]int32) *oracle.Finding {
	agreed := k.order
	for _, i := range agreed {
		k.appends[i].place = unread
	}
	k.order = nil
	for v := range history.Elements(r.value) {
		if f := c.place(k, r, v, writers); f != nil {
			return f
		}
	}
	n := 0
	for k.order[n] == agreed[n] {
		n++
	}
	one, other := k.appends[k.order[n]].value, k.appends[agreed[n]].value
	return c.violation(IncompatibleOrder, []int32{r.txn, longest.txn},
		c.saw(k, r, one, other), c.saw(k, longest, one, other),
		history.Say("A list only grows at its end, but element %d is %s in one and %s in the other.",
			n+1, history.Brief(one), history.Brief(other)))
}

// checkRead compares a read with its own transaction, and with the one it read from.
func (c *checker) checkRead(k *key, i int) *oracle.Finding {
	r := &k.reads[i]
	internal := func(format string, element []byte) *oracle.Finding {
		return c.violation(Internal, []int32{r.txn}, c.saw(k, *r, element), history.Say(format, history.Brief(element)))
	}
	r.others = r.length
	for own := r.next - 1; own >= 0 && k.appends[own].txn == r.txn; own-- {
		if r.others--; r.others < 0 || k.order[r.others] != own {
			return internal("It had appended %s, and a read ends with its own transaction's appends, in order.",
				k.appends[own].value)
		}
	}
	for _, w := range k.appends[r.next:] {
		if w.txn != r.txn {
			break
		}
		if w.place != unread && w.place < r.length {
			return internal("It appends %s only after that read.", w.value)
		}
	}
	if c.level > consistency.ReadCommitted && i > 0 && k.reads[i-1].txn == r.txn && k.reads[i-1].others != r.others {
		earlier := k.reads[i-1]
		differs := k.appends[k.order[min(earlier.others, r.others)]].value
		return c.violation(Internal, []int32{r.txn}, c.saw(k, *r, differs), history.Say(
			"It had read %s, and its own appends do not make the difference, which begins at %s.",
			history.Showing(earlier.value, differs), history.Brief(differs)))
	}
	if r.others == 0 {
		return nil
	}
	last := int(k.order[r.others-1])
	if w := k.appends[last]; last+1 < len(k.appends) && k.appends[last+1].txn == w.txn {
		return c.violation(G1b, []int32{r.txn, w.txn}, c.saw(k, *r, w.value), history.Say(
			"#%d appends %s and then %s, and others must see both or neither.", c.at(w.txn), history.Brief(w.value), history.Brief(k.appends[last+1].value)))
	}
	return nil
}

// checkProgramOrder finds an append that the list holds without an earlier one
// of the same transaction before it.
func (c *checker) checkProgramOrder(k *key, longest read) *oracle.Finding {
	for place, i := range k.order {
		if i == 0 {
			continue
		}
		if w, before := k.appends[i], k.appends[i-1]; before.txn == w.txn && (before.place == unread || int(before.place) > place) {
			return c.violation(IncompatibleOrder, []int32{longest.txn, w.txn},
				c.saw(k, longest, before.value, w.value), history.Say(
					"#%d appends %s before %s, and the list does not have it there.", c.at(w.txn), history.Brief(before.value), history.Brief(w.value)))
		}
	}
	return nil
}

// saw is the step that gives a read, with some of its elements in sight however long it is.
func (c *checker) saw(k *key, r read, elements ...[]byte) oracle.Step {
	return history.Say("#%d read key %s as %s.", c.at(r.txn), k, history.Showing(r.value, elements...))
}
