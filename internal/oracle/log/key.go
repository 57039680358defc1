package log

import (
	"cmp"
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// key is one log, as its sends and polls tell of it.
type key struct {
	*checker
	name     string
	numbers  *history.Numbering
	elements []element
	// records are in the order in which they were met, until judge sorts them by offset.
	records []record
	// copies finds the records of an element other than its first.
	copies map[placing]int32
	// offsets has the offset of each sorted record, once, and holders the record that stands for it.
	offsets []int64
	holders []*record
	pages   []page
}

// element is what is known of one value.
type element struct {
	// tried is the first send that may have happened, of so many, and refused the first that failed.
	tried, refused *history.Op
	tries          int32
	// first is the first of so many records that hold it, and offset is that record's.
	first, records int32
	offset         int64
	// shown says that a successful poll holds it.
	shown bool
}

type placing struct {
	offset  int64
	element int32
}

// record is a value at an offset, which a send or a poll has told of.
type record struct {
	placing
	// teller is the first to tell of it, acknowledged the first send to, and shownBy the first successful poll.
	teller, acknowledged, shownBy *history.Op
}

// proof is the operation that best shows that the record exists.
func (r *record) proof() *history.Op { return cmp.Or(r.acknowledged, r.shownBy, r.teller) }

func (c *checker) newKey(name string, sends int) *key {
	return &key{
		checker: c, name: name, numbers: history.NewNumbering(sends),
		elements: make([]element, 0, sends), records: make([]record, 0, sends),
	}
}

func (k *key) number(value []byte) int32 {
	n := k.numbers.Of(value)
	if n == len(k.elements) {
		k.elements = append(k.elements, element{})
	}
	return int32(n)
}

// try notes a send, and returns its element.
func (k *key) try(op *history.Op, value []byte) int32 {
	k.noteSend(op)
	n := k.number(value)
	if e := &k.elements[n]; op.Type == oracle.Fail {
		e.refused = cmp.Or(e.refused, op)
	} else {
		e.tried, e.tries = cmp.Or(e.tried, op), e.tries+1
	}
	if op.Type == oracle.Ok {
		k.acknowledged++
	}
	return n
}

// place returns a record that an operation tells of. It is valid until the next call.
func (k *key) place(op *history.Op, at placing) *record {
	e, next := &k.elements[at.element], int32(len(k.records))
	switch {
	case e.records == 0:
		e.first, e.offset = next, at.offset
	case e.offset == at.offset:
		return &k.records[e.first]
	default:
		if i, known := k.copies[at]; known {
			return &k.records[i]
		} else if k.copies == nil {
			k.copies = map[placing]int32{}
		}
		k.copies[at] = next
	}
	e.records++
	k.records = append(k.records, record{placing: at, teller: op})
	return &k.records[next]
}

func (k *key) acknowledge(send *history.Op, at placing) {
	r := k.place(send, at)
	r.acknowledged = sooner(r.acknowledged, send)
}

// sooner returns whichever ended first. Either may be nil.
func sooner(a, b *history.Op) *history.Op {
	if a == nil || b != nil && b.Return < a.Return {
		return b
	}
	return a
}

// judge finds the violations that need no final read. It follows all sends and polls.
func (k *key) judge() {
	for i := range k.records {
		k.judgeRecord(int32(i))
	}
	slices.SortFunc(k.records, func(a, b record) int {
		return cmp.Or(cmp.Compare(a.offset, b.offset), cmp.Compare(a.element, b.element))
	})
	k.offsets, k.holders = make([]int64, 0, len(k.records)), make([]*record, 0, len(k.records))
	for i := range k.records {
		r, last := &k.records[i], len(k.holders)-1
		if last < 0 || k.offsets[last] != r.offset {
			k.offsets, k.holders = append(k.offsets, r.offset), append(k.holders, r)
			continue
		}
		held := k.holders[last]
		if !k.wrong.Has(InconsistentOffset) {
			k.wrong.Add(k.inconsistent(held, r))
		}
		if sooner(held.acknowledged, r.acknowledged) != held.acknowledged {
			k.holders[last] = r
		}
	}
	k.checker.records += int64(len(k.offsets))
	for i := range k.pages {
		k.judgePage(&k.pages[i])
	}
}

func (k *key) judgeRecord(i int32) {
	r := &k.records[i]
	e := &k.elements[r.element]
	if r.shownBy != nil && (e.tried == nil || e.tried.Invoke > r.shownBy.Return) && !k.wrong.Has(UnwrittenValue) {
		k.wrong.Add(k.unsent(r))
	}
	switch {
	case i == e.first || e.records <= max(e.tries, 1):
	case k.Duplicates == allow:
		if k.duplicates.count++; k.duplicates.count == 1 {
			k.duplicates.example = k.twice(&k.records[e.first], r)
		}
	case !k.wrong.Has(DuplicateRecord):
		k.wrong.Add(k.duplicate(&k.records[e.first], r))
	}
}

// rank counts the known offsets below one.
func (k *key) rank(offset int64) int {
	n, _ := slices.BinarySearch(k.offsets, offset)
	return n
}

// onward gives, for each known offset and for the end, the record from there on whose operation ended first.
func (k *key) onward(of func(*record) *history.Op) []*record {
	firsts := make([]*record, len(k.holders)+1)
	var first *history.Op
	for i, r := range slices.Backward(k.holders) {
		if op := of(r); sooner(first, op) == first {
			firsts[i] = firsts[i+1]
		} else {
			firsts[i], first = r, op
		}
	}
	return firsts
}
