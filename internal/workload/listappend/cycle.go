package listappend

import (
	"slices"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/workload/isolation"
	"github.com/thesis/thesis/pkg/oracle"
)

// schedule gathers what must hold among a witness's committed transactions.
func (l level) schedule(h *lists, txns []*txn, all []oracle.Op) *isolation.Schedule {
	ops := make([]oracle.Op, len(txns))
	// shown holds, by key, the reads that the order of its appends is taken from.
	shown := map[string][][]int64{}
	for key, list := range h.longest {
		shown[key] = append(shown[key], list)
	}
	for i, t := range txns {
		ops[i] = t.Op
		for j := 0; j < len(t.reads) && !l.dirty(); j++ {
			shown[t.reads[j].key] = append(shown[t.reads[j].key], t.reads[j].list)
		}
	}
	s := isolation.NewSchedule(consistency.Rules(l), ops, all)
	for i, a := range txns {
		earlier := a.readsBefore(shown)
		for j, b := range txns {
			if i == j {
				continue
			}
			seen := !l.dirty() && slices.ContainsFunc(b.reads, func(r listRead) bool { return r.sees(a) })
			missesB := func(r listRead) bool { return r.misses(b) }
			if seen || slices.ContainsFunc(earlier, missesB) {
				s.Know(s.Before(i, j))
			}
			if l.Isolation >= consistency.Snapshot && slices.ContainsFunc(a.reads, missesB) {
				s.Know(s.Missed(i, j))
			}
			if l.Isolation == consistency.Snapshot && i < j && a.rivals(b) {
				s.Either([]isolation.Fact{s.Before(i, j)}, []isolation.Fact{s.Before(j, i)})
			}
		}
	}
	return s
}

// readsBefore cuts each list that holds an append of a transaction short of the first.
func (t *txn) readsBefore(shown map[string][][]int64) (before []listRead) {
	for key, elements := range t.appends {
		for _, list := range shown[key] {
			if first := slices.IndexFunc(list, func(n int64) bool { return slices.Contains(elements, n) }); first >= 0 {
				before = append(before, listRead{key: key, list: list[:first]})
			}
		}
	}
	return before
}

// rivals reports whether two transactions append to one list.
func (t *txn) rivals(other *txn) bool {
	for key := range t.appends {
		if len(other.appends[key]) > 0 {
			return true
		}
	}
	return false
}
