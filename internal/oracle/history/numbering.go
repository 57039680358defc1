package history

import (
	"bytes"
	"hash/maphash"
	"math/bits"
)

// Numbering numbers distinct values from 0, in the order that it meets them.
type Numbering struct {
	// Values holds the value of each number.
	Values [][]byte
	// slots is a hash table that is at most half full. Unlike a map, it copies no value and holds no pointer.
	slots []slot
}

// slot holds a value's hash and its number plus one, or else zeros.
type slot struct{ hash, next uint32 }

var seed = maphash.MakeSeed()

// NewNumbering makes room for about so many values.
func NewNumbering(size int) *Numbering {
	return &Numbering{Values: make([][]byte, 0, size), slots: make([]slot, 2<<bits.Len(uint(size)))}
}

// Of returns the number of v, which must not change afterwards.
func (n *Numbering) Of(v []byte) int {
	at, hash := n.slotOf(v)
	if at.next > 0 {
		return int(at.next) - 1
	}
	n.Values = append(n.Values, v)
	if *at = (slot{hash, uint32(len(n.Values))}); 2*len(n.Values) > len(n.slots) {
		n.grow()
	}
	return len(n.Values) - 1
}

// Find returns the number of v, if it has one.
func (n *Numbering) Find(v []byte) (int, bool) {
	at, _ := n.slotOf(v)
	return max(0, int(at.next)-1), at.next > 0
}

// slotOf returns the slot that holds v, or the empty one that would.
func (n *Numbering) slotOf(v []byte) (_ *slot, hash uint32) {
	hash = uint32(maphash.Bytes(seed, v))
	for i, mask := hash, uint32(len(n.slots)-1); ; i++ {
		if s := &n.slots[i&mask]; s.next == 0 || s.hash == hash && bytes.Equal(n.Values[s.next-1], v) {
			return s, hash
		}
	}
}

func (n *Numbering) grow() {
	old := n.slots
	n.slots = make([]slot, 2*len(old))
	mask := uint32(len(n.slots) - 1)
	for _, s := range old {
		if s.next == 0 {
			continue
		}
		i := s.hash
		for n.slots[i&mask].next > 0 {
			i++
		}
		n.slots[i&mask] = s
	}
}
