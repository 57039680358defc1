package register

import (
	"hash/maphash"
	"math"
	"slices"

	"github.com/thesis/thesis/pkg/oracle"
)

// keyHistory is what may have happened to one register. An operation is named by its index in all.
type keyHistory struct {
	key string
	all []oracle.Op
	// writers holds, sorted, a number for each write: the hash of its value, and then its index.
	writers []uint64
}

var seed = maphash.MakeSeed()

func hashOf(value string) uint64 { return maphash.String(seed, value) << 32 }

func newKeyHistory(key string, all []oracle.Op) *keyHistory {
	h := &keyHistory{key: key, all: all}
	for i := range all {
		if h.has(i) && all[i].F != Read.F {
			h.writers = append(h.writers, hashOf(effectOf(all[i]).leaves)|uint64(i))
		}
	}
	slices.Sort(h.writers)
	return h
}

func (h *keyHistory) has(op int) bool { return h.all[op].Key == h.key && h.all[op].Type != oracle.Fail }

// find returns those of some operations that may have happened on the key.
func (h *keyHistory) find(ops []oracle.Op) (found []int) {
	named := map[int64]bool{}
	for _, op := range ops {
		named[op.Invoke] = true
	}
	for i := range h.all {
		if h.has(i) && named[h.all[i].Invoke] {
			found = append(found, i)
		}
	}
	return found
}

// writersOf lists the operations that may have written a value, in order of invocation.
func (h *keyHistory) writersOf(value string) (ops []int) {
	hash := hashOf(value)
	at, _ := slices.BinarySearch(h.writers, hash)
	for ; at < len(h.writers) && h.writers[at]>>32 == hash>>32; at++ {
		if op := int(uint32(h.writers[at])); effectOf(h.all[op]).leaves == value {
			ops = append(ops, op)
		}
	}
	return ops
}

// withSoleWriters adds to some operations the only writer of each value that they saw, and so on.
// A write of unknown outcome counts only by what saw its value, so that is added too.
func (h *keyHistory) withSoleWriters(ops []int) []int {
	in, followed := map[int]bool{}, map[string]bool{"": true}
	for _, op := range ops {
		in[op] = true
	}
	unknown := map[string]bool{}
	for _, op := range ops {
		if leaves := effectOf(h.all[op]).leaves; h.all[op].Type != oracle.Ok && len(h.writersOf(leaves)) == 1 {
			unknown[leaves] = true
		}
	}
	for op := 0; op < len(h.all) && len(unknown) > 0; op++ {
		if e := effectOf(h.all[op]); h.has(op) && !in[op] && unknown[e.needs] {
			if ops, in[op] = append(ops, op), true; h.all[op].Type == oracle.Ok {
				delete(unknown, e.needs)
			} else if len(h.writersOf(e.leaves)) == 1 {
				unknown[e.leaves] = true
			}
		}
	}
	for i := 0; i < len(ops); i++ {
		if needs := effectOf(h.all[ops[i]]).needs; !followed[needs] {
			followed[needs] = true
			if writers := h.writersOf(needs); len(writers) == 1 && !in[writers[0]] {
				ops, in[writers[0]] = append(ops, writers[0]), true
			}
		}
	}
	return ops
}

// deadline is the position by which an operation had taken effect, if it ever did.
func (h *keyHistory) deadline(op int) int64 {
	if h.all[op].Type == oracle.Ok {
		return h.all[op].Return
	}
	return math.MaxInt64
}
