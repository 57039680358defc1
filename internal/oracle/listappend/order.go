package listappend

import (
	"bytes"
	"slices"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/oracle/history"
)

// orderKey finds the order of a key's appends, and the anomalies that need no cycle. It leaves the key
// with only the reads that are true of that order, so that a wrong read is given one name and no other.
func (c *checker) orderKey(k *key, writers map[string]int32) {
	all := k.reads
	if len(all) == 0 {
		return
	}
	if !c.inferOrder(k, writers) {
		c.siftReads(k, writers)
	}
	if c.isolation == consistency.Uncommitted {
		c.orderAcknowledged(k, all, writers)
	}
}

// inferOrder takes the order from the longest read. It stops at the first read that is wrong.
func (c *checker) inferOrder(k *key, writers map[string]int32) bool {
	longest := k.longest()
	if !c.spell(k, longest, writers) {
		return false
	}
	sizes := k.sizes()
	for i := range k.reads {
		r := &k.reads[i]
		if !r.measure(longest, sizes) {
			if c.spell(k, *r, writers) {
				c.diverges(k, *r, longest)
			}
			return false
		}
		if !c.checkOwn(k, r) || !c.checkRepeat(k, k.reads[:i], *r) || !c.checkWhole(k, *r) {
			return false
		}
	}
	return c.checkProgramOrder(k, longest)
}

// siftReads drops each read that is wrong by itself, and then each that disagrees with the longest of the rest.
func (c *checker) siftReads(k *key, writers map[string]int32) {
	var sound []read
	for _, r := range k.reads {
		spelt := c.spell(k, r, writers)
		r.length = int32(len(k.order))
		if spelt && c.checkOwn(k, &r) && c.checkWhole(k, r) && c.checkProgramOrder(k, r) {
			sound = append(sound, r)
		}
	}
	if k.reads = sound; sound == nil {
		k.forgetOrder()
		return
	}
	longest := k.longest()
	c.spell(k, longest, writers)
	sizes := k.sizes()
	k.reads = nil
	for _, r := range sound {
		if !r.measure(longest, sizes) {
			c.diverges(k, r, longest)
		} else if c.checkRepeat(k, k.reads, r) {
			k.reads = append(k.reads, r)
		}
	}
	if !slices.ContainsFunc(k.reads, func(r read) bool { return r.length == longest.length }) {
		// The longest was itself dropped, and the order must be one that a read shows.
		c.spell(k, k.longest(), writers)
	}
}

// orderAcknowledged takes the order that read-uncommitted goes by. Reads may hold what was then rolled back, and
// so disagree. As in Elle, only the first with the most elements counts, and of those only the acknowledged.
func (c *checker) orderAcknowledged(k *key, reads []read, writers map[string]int32) {
	var fullest read
	for _, r := range reads {
		r.length = 0
		for range history.Elements(r.value) {
			r.length++
		}
		if r.length > fullest.length {
			fullest = r
		}
	}
	k.forgetOrder()
	for v := range history.Elements(fullest.value) {
		if i, written := writers[string(v)]; written && c.committed[k.appends[i].txn] && k.appends[i].place == unread {
			k.place(i)
		}
	}
	fullest.others, k.reads = 0, nil
	if fullest.length > 0 {
		k.reads = []read{fullest}
	}
}

func (k *key) longest() read {
	return slices.MaxFunc(k.reads, func(a, b read) int { return len(a.value) - len(b.value) })
}

func (k *key) forgetOrder() {
	for _, i := range k.order {
		k.appends[i].place = unread
	}
	k.order = k.order[:0]
}

func (k *key) place(i int32) { k.appends[i].place, k.order = int32(len(k.order)), append(k.order, i) }

// sizes gives the size of the text of each start of the order, brackets included.
func (k *key) sizes() []int {
	sizes, size := append(make([]int, 0, len(k.order)+1), len(emptyList)), 1
	for _, i := range k.order {
		size += len(k.appends[i].value) + 1
		sizes = append(sizes, size)
	}
	return sizes
}

// measure sets a read's length, and reports whether it is a start of the longest.
func (r *read) measure(longest read, sizes []int) bool {
	n, whole := slices.BinarySearch(sizes, len(r.value))
	r.length = int32(n)
	return whole && bytes.HasPrefix(longest.value, r.value[:len(r.value)-1])
}

// spell makes a read's elements the key's order, and reports whether each can be there.
func (c *checker) spell(k *key, r read, writers map[string]int32) (sound bool) {
	k.forgetOrder()
	sound = true
	for v := range history.Elements(r.value) {
		i, written := writers[string(v)]
		if !written {
			sound = c.wrongRead(UnwrittenValue, k, r, r.txn, "No transaction appends %[2]s to it.", v)
			continue
		}
		switch w := k.appends[i]; {
		case c.failed(w.txn) && w.place == unread:
			sound = c.wrongRead(G1a, k, r, w.txn, "#%d, which appends %s, failed, so it did not happen.", v)
			k.place(i)
		case w.place != unread:
			sound = c.wrongRead(DuplicateElements, k, r, w.txn, "Only #%d appends %s, and only once.", v)
		default:
			k.place(i)
			c.committed[w.txn] = c.committed[w.txn] || c.isolation > consistency.Uncommitted
		}
	}
	return sound
}
