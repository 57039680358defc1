package set

import (
	"cmp"
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/oracle/unmarked"
	"github.com/thesis/thesis/pkg/oracle"
)

// element is what is known of one element.
type element struct {
	// tries are the adds that may have happened, in order of invocation.
	tries []*history.Op
	// acknowledged is the first add to be acknowledged, and refused the first that failed.
	acknowledged, refused *history.Op
	// shownBy is the first read to finish of those that hold it.
	shownBy *history.Op
	// heldBy is the latest read examined that holds it, so many times.
	heldBy *history.Op
	times  int32
	// kept says that a final read holds it.
	kept bool
	// doubled and gone say that it has been counted among the duplicates, and among the vanished.
	doubled, gone bool
}

// added returns the adds that may have happened before a read finished.
func (e *element) added(read *history.Op) []*history.Op {
	n, _ := slices.BinarySearchFunc(e.tries, read.Return, func(add *history.Op, end int64) int {
		return cmp.Compare(add.Invoke, end)
	})
	return e.tries[:n]
}

// owedTo reports whether an add of the element was acknowledged before a read began.
func (e *element) owedTo(read *history.Op) bool {
	return e.acknowledged != nil && e.acknowledged.Return < read.Invoke
}

type key struct {
	*checker
	numbers  *history.Numbering
	elements []element
	reads    []*history.Op
	// again counts, for each read examined, the elements that it holds and that were known before it.
	again []int
	// last is the read that counts as final although it is not marked.
	last *history.Op
	// unsure holds the reads that may or may not be final.
	unsure map[*history.Op]bool
}

func (c *checker) newKey(ops []*history.Op) (*key, error) {
	k := &key{checker: c, numbers: history.NewNumbering(len(ops))}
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
			if c.lastIsFinal && (k.last == nil || op.Return > k.last.Return) {
				k.last = op
			}
		}
	}
	if k.last != nil {
		k.unsure = unmarked.ClosingReads(ops)
		k.unsure[k.last] = unmarked.MidRun(ops, k.last)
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
		e.refused = cmp.Or(e.refused, op)
	} else {
		e.tries = append(e.tries, op)
	}
	if op.Type == oracle.Ok && (e.acknowledged == nil || op.Return < e.acknowledged.Return) {
		e.acknowledged = op
		k.promise.Owe(op.Key)
	}
}

func (k *key) isFinal(read *history.Op) bool { return read.Final || read == k.last }

// judge tells the checker what the key's reads show.
func (k *key) judge() {
	for _, read := range k.reads {
		k.examine(read)
		var lost []*history.Op
		if k.unsure[read] {
			k.doubt = cmp.Or(k.doubt, k.doubted(read))
		}
		if k.isFinal(read) && !k.promise.Early(read) && (!k.unsure[read] || !k.broadcast) {
			if lost = k.lackedBy(read); len(lost) > 0 && !k.found.Has(LostAdd) {
				k.found.Add(loss(read, lost))
			}
			k.countVanished(read)
		}
		if len(lost) == 0 && k.promise.Covers(read) {
			k.holdToPromise(read)
		}
	}
	if len(k.found) == 0 {
		k.countStale()
	}
}

// unadded notes that a read holds what had not been added.
func (k *key) unadded(read *history.Op, v []byte, e element) {
	if !k.found.Has(UnwrittenValue) {
		k.found.Add(unadded(read, v, e))
	}
}

// examine notes what a read holds.
func (k *key) examine(read *history.Op) {
	k.again = append(k.again, 0)
	for v := range history.Elements(read.Value) {
		n, known := k.numbers.Find(v)
		if !known {
			k.unadded(read, v, element{})
			continue
		}
		e := &k.elements[n]
		if e.heldBy != read {
			e.heldBy, e.times = read, 0
			if e.knownAt() < read.Invoke {
				k.again[len(k.again)-1]++
			}
		}
		e.times++
		switch added := e.added(read); {
		case len(added) == 0:
			k.unadded(read, v, *e)
			continue
		case int(e.times) > len(added) && !e.doubled:
			e.doubled = true
			if k.duplicates.count++; k.duplicates.first == nil {
				k.duplicates.first, k.duplicates.example = duplicate(read, v, added)
			}
		}
		e.kept = e.kept || k.isFinal(read)
		// What a world's final read is the first to show may have taken effect only after the agent had waited.
		if (k.foreign || !read.Final) && (e.shownBy == nil || read.Return < e.shownBy.Return) {
			e.shownBy = read
		}
	}
}

// lackedBy lists the adds that were acknowledged before the read just examined began, and are not in it.
func (k *key) lackedBy(read *history.Op) (lacked []*history.Op) {
	for _, e := range k.elements {
		if e.owedTo(read) && e.heldBy != read {
			lacked = append(lacked, e.acknowledged)
		}
	}
	return lacked
}

// doubted tells of an element that the read just examined lacks, and would have to hold if it were final.
func (k *key) doubted(read *history.Op) *oracle.Finding {
	for n, e := range k.elements {
		seen := k.Seen == stays && e.shownBy != nil && e.shownBy.Return < read.Invoke
		if e.heldBy != read && (e.owedTo(read) || seen) {
			return unmarked.Doubt(read, "lacks "+history.Brief(k.numbers.Values[n]))
		}
	}
	return nil
}

// countVanished counts what a read had shown before the final read just examined began, and is not in that.
// It leaves out what was lost.
func (k *key) countVanished(final *history.Op) {
	for n := range k.elements {
		e := &k.elements[n]
		if e.shownBy != nil && e.shownBy.Return < final.Invoke && e.heldBy != final && !e.gone && !e.owedTo(final) {
			e.gone = true
			if k.vanished.count++; k.vanished.first == nil {
				k.vanished.first, k.vanished.example = vanishing(final, k.numbers.Values[n], *e)
			}
		}
	}
}

func (k *key) holdToPromise(read *history.Op) {
	lacked := k.lackedBy(read)
	if len(lacked) == 0 {
		k.promise.Examine(read.Key, read, nil, nil)
		return
	}
	first := slices.MinFunc(lacked, func(a, b *history.Op) int { return cmp.Compare(a.Return, b.Return) })
	k.promise.Examine(read.Key, read, first, first.Value)
}

// undecided tells of an element that had to stay, and that no final read looked for.
func (k *key) undecided() *oracle.Finding {
	hasFinal := slices.ContainsFunc(k.reads, func(read *history.Op) bool {
		return k.isFinal(read) && !k.promise.Early(read)
	})
	for n, e := range k.elements {
		switch {
		case e.kept:
		case e.acknowledged != nil:
			return k.unread("the add of", e.acknowledged.Value, e.acknowledged)
		case e.shownBy != nil && k.Seen == stays && !hasFinal:
			return k.unread("the read that showed", k.numbers.Values[n], e.shownBy)
		}
	}
	return nil
}
