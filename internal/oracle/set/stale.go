package set

import (
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
)

// knownAt is when a read first showed an element whose add was acknowledged, or Forever.
func (e *element) knownAt() int64 {
	if e.acknowledged == nil || e.shownBy == nil {
		return history.Forever
	}
	return e.shownBy.Return
}

// countStale counts the reads that lack an element which was known before they began.
func (k *key) countStale() {
	known := make([]int64, len(k.elements))
	for n := range k.elements {
		known[n] = k.elements[n].knownAt()
	}
	slices.Sort(known)
	for i, read := range k.reads {
		if owed, _ := slices.BinarySearch(known, read.Invoke); k.again[i] < owed {
			if k.stale.count++; k.stale.count == 1 {
				k.stale.example = k.staleExample(read)
			}
		}
	}
}

func (k *key) staleExample(read *history.Op) string {
	held := make([]bool, len(k.elements))
	for v := range history.Elements(read.Value) {
		n, _ := k.numbers.Find(v)
		held[n] = true
	}
	n := 0
	for held[n] || k.elements[n].knownAt() > read.Invoke {
		n++
	}
	return fmt.Sprintf("#%d, which lacks %s%s after #%d held it",
		read.Invoke, history.Brief(k.numbers.Values[n]), read.OnKey(), k.elements[n].shownBy.Invoke)
}
