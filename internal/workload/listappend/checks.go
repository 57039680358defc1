package listappend

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// level is the consistency at which transactions on lists are judged.
type level consistency.Level

const (
	readCommitted = level(consistency.ReadCommitted)
	snapshot      = level(consistency.SnapshotIsolation)
	strict        = level(consistency.StrictSerializable)
)

func checks(options json.RawMessage) workload.Checks {
	var o struct{ Consistency consistency.Level }
	_ = json.Unmarshal(options, &o)
	l := cmp.Or(level(o.Consistency), strict)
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
}

// decodeLists keeps, of the transactions outside the witness, only the appends that some read of it holds.
func decodeLists(witness, all []oracle.Op) *lists {
	h := &lists{writer: map[workload.Member]*txn{}, longest: map[string][]int64{}}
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
		if op.Type == oracle.Fail {
			continue
		}
		t := &txn{Op: op, appends: map[string][]int64{}}
		for _, step := range StepsOf(op.Value) {
			if step.Appends() {
				m := workload.Member{Key: step.Key, Element: workload.Integer(step.Value)}
				if t.appends[m.Key] = append(t.appends[m.Key], m.Element); read[m] {
					h.writer[m] = t
				}
			} else if op.Type == oracle.Ok && bytes.Count(step.Value, []byte(",")) >= len(h.longest[step.Key]) {
				h.longest[step.Key] = workload.Integers(step.Value)
			}
		}
		if cited[op.Invoke] {
			t.reads, h.txns = readsOf(op), append(h.txns, t)
		}
	}
	return h
}

// committed is true of a transaction that said so, or whose append was read.
func (h *lists) committed(t *txn) bool {
	for key, elements := range t.appends {
		if slices.ContainsFunc(elements, func(n int64) bool { return slices.Contains(h.longest[key], n) }) {
			return true
		}
	}
	return t.Type == oracle.Ok
}

func (l level) confirm(witness, all []oracle.Op) error {
	h := decodeLists(witness, all)
	cited := slices.DeleteFunc(h.txns, func(t *txn) bool { return !h.committed(t) })
	for _, t := range cited {
		for _, r := range t.reads {
			contradicts := func(other *txn) bool { return l.contradicts(t, r, other, cited) }
			if h.isImpossible(t, r) || slices.ContainsFunc(cited, contradicts) {
				return nil
			}
		}
	}
	if steps := maxCases; l.hasNoOrder(h.dependencies(cited, l), &steps) {
		return nil
	}
	return errors.New("the runner finds no anomaly among its witness's transactions")
}

// isImpossible reports whether a read is wrong at every level. Of each transaction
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

// contradicts reports whether a read cannot stand beside what a transaction read or was promised.
func (l level) contradicts(t *txn, r listRead, other *txn, cited []*txn) bool {
	for _, again := range other.reads {
		n := min(len(r.list), len(again.list))
		changed := other == t && l != readCommitted && len(r.list)-r.own != len(again.list)-again.own
		if again.key == r.key && (changed || !slices.Equal(r.list[:n], again.list[:n])) {
			return true
		}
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
