package log

import (
	"math"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// page is what one poll returned of one key.
type page struct {
	op   *history.Op
	list []byte
	// from is the offset that it asked for. In a Kafka test that is where the poll after left off or, if
	// there is none, its own first.
	from  int64
	after *history.Op
	// first and last are the offsets at its ends, if count is not 0.
	first, last int64
	count       int32
	rises       bool
	// mayLeap and mayReturn excuse a page of a Kafka test that begins after from, or before it.
	mayLeap, mayReturn bool
}

// offsetOf reads an offset, which must have a next.
func offsetOf(v []byte) (int64, bool) {
	offset, ok := history.Offset(v)
	return offset, ok && offset < math.MaxInt64
}

// show notes the records that a poll returned, and returns their page.
func (k *key) show(op *history.Op, list []byte) (page, error) {
	p := page{op: op, list: list, rises: true}
	if !history.IsList(list) && string(list) != history.Null {
		return p, op.Errorf("a poll returns a list of [offset value], not %s", history.Brief(list))
	}
	for pair := range history.Elements(list) {
		written, value, isPair := history.Pair(pair)
		offset, isOffset := offsetOf(written)
		if !isPair || !isOffset {
			return p, op.Errorf("a polled record is [offset value], with a whole number for its offset, not %s",
				history.Brief(pair))
		}
		if p.count == 0 {
			p.first = offset
		} else if offset <= p.last {
			p.rises = false
		}
		p.last, p.count = offset, p.count+1
		if r := k.place(op, placing{offset, k.number(value)}); op.Type == oracle.Ok {
			r.shownBy, k.elements[r.element].shown = sooner(r.shownBy, op), true
		}
	}
	return p, nil
}

// judgePage holds a page to every record that is known from its start to its last.
func (k *key) judgePage(p *page) {
	if p.count == 0 {
		return
	}
	if (!p.rises || p.first < p.from && !p.mayReturn) && !k.wrong.Has(DisorderedPoll) {
		k.wrong.Add(k.disorderedPoll(p))
	}
	if !p.rises {
		return
	}
	start := k.rank(p.first)
	leaps := start > 0 && k.offsets[start-1] >= p.from
	if leaps && p.mayLeap || p.first < p.from && p.mayReturn {
		if k.jumps.count++; k.jumps.count == 1 {
			k.jumps.example = k.jump(p)
		}
	}
	switch {
	case leaps && !p.mayLeap:
		k.passedOver(p, k.holders[k.rank(p.from)])
	case k.offsets[start+int(p.count)-1] != p.last:
		for pair := range history.Elements(p.list) {
			written, _, _ := history.Pair(pair)
			if offset, _ := offsetOf(written); offset != k.offsets[start] {
				break
			}
			start++
		}
		k.passedOver(p, k.holders[start])
	}
}

// passedOver reports the first record that a page leaves out.
func (k *key) passedOver(p *page, r *record) {
	if k.isFinal(p.op) && endedBefore(r.acknowledged, p.op) {
		if !k.wrong.Has(LostSend) {
			k.wrong.Add(k.lostWithin(p, r))
		}
	} else if !k.wrong.Has(SkippedRecord) {
		k.wrong.Add(k.skipped(p, r))
	}
}

func (c *checker) isFinal(poll *history.Op) bool {
	return c.marked && poll.Final && !c.promise.Early(poll)
}

// endedBefore reports whether an operation, which may be nil, ended before another began.
func endedBefore(a, b *history.Op) bool { return a != nil && a.Return < b.Invoke }
