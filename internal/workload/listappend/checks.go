package listappend

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/isolation"
	"github.com/thesis/thesis/pkg/oracle"
)

// level is the consistency at which transactions on lists are judged.
type level consistency.Rules

// dirty reports whether a read may hold what has not been committed.
func (l level) dirty() bool { return l.Isolation == consistency.Uncommitted }

func checks(options json.RawMessage) workload.Checks {
	l := level(isolation.RulesOf(options))
	within := workload.WithinOf(options)
	return workload.Checks{Plant: l.plant, Confirm: func(witness, all []oracle.Op) error {
		if within > 0 && showsLate(witness, within) {
			return nil
		}
		return l.confirm(witness, all)
	}}
}

// txn is a transaction, decoded.
type txn struct {
	oracle.Op
	appends map[string][]int64
	// reads is empty unless it is known to have committed.
	reads []listRead
}

type listRead struct {
	key  string
	list []int64
	// step is its place in the transaction, and own counts the appends to the key before that.
	step, own int
}

// lists is what a history shows of a witness's keys.
type lists struct {
	// txns are those of the witness. They and writer leave out the transactions that failed.
	txns    []*txn
	writer  map[workload.Member]*txn
	longest map[string][]int64
	// tried holds the elements of the witness's reads that any transaction appends, even one that failed.
	tried map[workload.Member]bool
}

// decodeLists keeps, of the transactions outside the witness, only the appends that some read of it holds.
func decodeLists(witness, all []oracle.Op) *lists {
	h := &lists{writer: map[workload.Member]*txn{}, longest: map[string][]int64{}, tried: map[workload.Member]bool{}}
	cited, read := map[int64]bool{}, map[workload.Member]bool{}
	for _, op := range witness {
		cited[op.Invoke] = true
		for _, r := range readsOf(op) {
			for _, n := range r.list {
				read[workload.Member{Key: r.key, Element: n}] = true
			}
		}
	}
	for _, op := range all {
		t := &txn{Op: op, appends: map[string][]int64{}}
		for _, step := range StepsOf(op.Value) {
			if step.Appends() {
				m := workload.Member{Key: step.Key, Element: workload.Integer(step.Value)}
				if t.appends[m.Key] = append(t.appends[m.Key], m.Element); !read[m] {
					continue
				}
				if h.tried[m] = true; op.Type != oracle.Fail {
					h.writer[m] = t
				}
			} else if op.Type == oracle.Ok && bytes.Count(step.Value, []byte(",")) >= len(h.longest[step.Key]) {
				h.longest[step.Key] = workload.Integers(step.Value)
			}
		}
		if cited[op.Invoke] && op.Type != oracle.Fail {
			t.reads, h.txns = readsOf(op), append(h.txns, t)
		}
	}
	return h
}

// committed keeps the transactions that said so or, unless reads may be dirty, whose append was read.
func (l level) committed(txns []*txn, all []oracle.Op) []*txn {
	unsure, seen := map[workload.Member]*txn{}, map[*txn]bool{}
	for _, t := range txns {
		for key, elements := range t.appends {
			for i := 0; i < len(elements) && t.Type != oracle.Ok && !l.dirty(); i++ {
				unsure[workload.Member{Key: key, Element: elements[i]}] = t
			}
		}
	}
	for i := 0; i < len(all) && len(unsure) > 0; i++ {
		for _, r := range readsOf(all[i]) {
			for _, n := range r.list {
				seen[unsure[workload.Member{Key: r.key, Element: n}]] = true
			}
		}
	}
	return slices.DeleteFunc(txns, func(t *txn) bool { return t.Type != oracle.Ok && !seen[t] })
}

func (l level) confirm(witness, all []oracle.Op) error {
	h := decodeLists(witness, all)
	cited := l.committed(h.txns, all)
	for _, t := range cited {
		for _, r := range t.reads {
			lost := func(other *txn) bool { return l.lost(t, r, other, cited) }
			contradicts := func(other *txn) bool { return l.contradicts(t, r, other) }
			if h.isInvented(r) || slices.ContainsFunc(cited, lost) ||
				!l.dirty() && (h.isImpossible(t, r) || slices.ContainsFunc(cited, contradicts)) {
				return nil
			}
		}
	}
	return l.schedule(h, cited, all).Refute()
}

// isInvented reports whether a read holds an element twice, or one that nobody tried to append.
func (h *lists) isInvented(r listRead) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(r.list)))) < len(r.list) ||
		slices.ContainsFunc(r.list, func(n int64) bool { return !h.tried[workload.Member{Key: r.key, Element: n}] })
}

// isImpossible reports whether a read is wrong from read-committed up. Of each transaction
// it must hold all of the appends, in order, or none; and of its own, those so far, at its end.
func (h *lists) isImpossible(t *txn, r listRead) bool {
	seen := map[*txn][]int64{}
	for _, n := range r.list {
		w := h.writer[workload.Member{Key: r.key, Element: n}]
		if seen[w] = append(seen[w], n); w == nil {
			return true
		}
	}
	for w, elements := range seen {
		if w != t && !slices.Equal(elements, w.appends[r.key]) {
			return true
		}
	}
	own := t.appends[r.key][:r.own]
	return !slices.Equal(seen[t], own) || !slices.Equal(r.list[len(r.list)-r.own:], own)
}

// contradicts reports whether a read cannot stand beside what a transaction read.
func (l level) contradicts(t *txn, r listRead, other *txn) bool {
	for _, again := range other.reads {
		n := min(len(r.list), len(again.list))
		changed := other == t && l.Isolation >= consistency.Snapshot && len(r.list)-r.own != len(again.list)-again.own
		if again.key == r.key && (changed || !slices.Equal(r.list[:n], again.list[:n])) {
			return true
		}
	}
	return false
}

// lost reports whether a read is final, and lacks an append that was known to have committed.
func (l level) lost(t *txn, r listRead, other *txn, cited []*txn) bool {
	if l.dirty() {
		cited = []*txn{other}
	}
	return t.Final && r.misses(other) &&
		slices.ContainsFunc(cited, func(by *txn) bool { return by.vouchesFor(other) && by.Return < t.Invoke })
}

// vouchesFor reports whether a transaction's answer shows that another, or itself,
// had committed before the system settled.
func (t *txn) vouchesFor(other *txn) bool {
	return t == other && t.Type == oracle.Ok ||
		!t.Final && slices.ContainsFunc(t.reads, func(r listRead) bool { return r.sees(other) })
}

func (r listRead) misses(t *txn) bool {
	return slices.ContainsFunc(t.appends[r.key], func(n int64) bool { return !slices.Contains(r.list, n) })
}

func (r listRead) sees(t *txn) bool {
	return slices.ContainsFunc(t.appends[r.key], func(n int64) bool { return slices.Contains(r.list, n) })
}
