package fabric

import (
	"container/heap"
	"slices"
	"time"
)

// maxHeld bounds the bytes that all rules together hold.
const maxHeld = 128 << 20

// held is a packet that a rule keeps until it is due.
type held struct {
	packet
	rule   *Rule
	due    time.Time
	serial int64
}

// queue orders held packets by when they are due, and then as they came.
type queue struct {
	// alarm rings when the first is due.
	alarm  *time.Timer
	heap   byDue
	serial int64
	bytes  int
}

// add keeps a copy of the packet, unless there is no room.
func (q *queue) add(p packet, r *Rule, now time.Time, wait time.Duration) bool {
	if q.bytes+len(p.frame) > maxHeld {
		return false
	}
	p.frame, p.onTime = slices.Clone(p.frame), p.onTime.Add(wait)
	q.bytes += len(p.frame)
	q.serial++
	heap.Push(&q.heap, held{p, r, now.Add(wait), q.serial})
	if q.heap[0].serial == q.serial {
		q.alarm.Reset(wait)
	}
	return true
}

// next takes out the first packet if it is due, and otherwise sets the alarm.
func (q *queue) next(now time.Time) (h held, ok bool) {
	if len(q.heap) == 0 {
		return h, false
	}
	if wait := q.heap[0].due.Sub(now); wait > 0 {
		q.alarm.Reset(wait)
		return h, false
	}
	h = heap.Pop(&q.heap).(held)
	q.bytes -= len(h.frame)
	return h, true
}

// remove takes out the packets of one rule, in order.
func (q *queue) remove(r *Rule) (removed []held) {
	var kept byDue
	for len(q.heap) > 0 {
		if h := heap.Pop(&q.heap).(held); h.rule == r {
			q.bytes -= len(h.frame)
			removed = append(removed, h)
		} else {
			kept = append(kept, h)
		}
	}
	q.heap = kept
	return removed
}

type byDue []held

func (b byDue) Len() int      { return len(b) }
func (b byDue) Swap(i, j int) { b[i], b[j] = b[j], b[i] }
func (b *byDue) Push(h any)   { *b = append(*b, h.(held)) }

func (b byDue) Less(i, j int) bool {
	return b[i].due.Before(b[j].due) || b[i].due.Equal(b[j].due) && b[i].serial < b[j].serial
}

func (b *byDue) Pop() any {
	last := len(*b) - 1
	h := (*b)[last]
	*b = slices.Delete(*b, last, last+1)
	return h
}
