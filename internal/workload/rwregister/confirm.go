package rwregister

import (
	"maps"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/workload/isolation"
	"github.com/thesis/thesis/pkg/oracle"
)

// level is the consistency at which transactions on registers are judged.
type level consistency.Rules

// cell is a key with a value, both as canonical JSON.
type cell struct{ key, value string }

type step struct {
	cell
	writes bool
}

// stepsOf returns a transaction's writes and, if it succeeded, its reads.
func stepsOf(op oracle.Op) (steps []step) {
	for text := range history.Elements(op.Value) {
		var parts [3][]byte
		history.Unpack(text, parts[:])
		writes := strings.HasPrefix(strings.Trim(string(parts[0]), `":`), "w")
		if writes || op.Type == oracle.Ok {
			steps = append(steps, step{cell{string(parts[1]), string(parts[2])}, writes})
		}
	}
	return steps
}

// txn is a transaction, decoded.
type txn struct {
	oracle.Op
	steps []step
}

// leaves returns the last value that a transaction writes to a key.
func (t *txn) leaves(key string) (value string, writes bool) {
	for _, s := range slices.Backward(t.steps) {
		if s.writes && s.key == key {
			return s.value, true
		}
	}
	return "", false
}

// previous returns the step on the same key before one, if there is any.
func (t *txn) previous(i int) (step, bool) {
	for _, s := range slices.Backward(t.steps[:i]) {
		if s.key == t.steps[i].key {
			return s, true
		}
	}
	return step{}, false
}

// registers is what a history shows of a witness's keys.
type registers struct {
	// cited are the transactions of the witness that said that they committed, or whose write was read.
	cited []*txn
	// writers has an entry for all that any transaction writes, and lists those that did not fail.
	writers map[cell][]*txn
}

func decode(witness, all []oracle.Op) registers {
	h, named, read := registers{writers: map[cell][]*txn{}}, map[int64]bool{}, map[cell]bool{}
	for _, op := range witness {
		named[op.Invoke] = true
	}
	for _, op := range all {
		t := &txn{op, stepsOf(op)}
		for _, s := range t.steps {
			if writers := h.writers[s.cell]; !s.writes {
				read[s.cell] = true
			} else if h.writers[s.cell] = writers; op.Type != oracle.Fail && !slices.Contains(writers, t) {
				h.writers[s.cell] = append(writers, t)
			}
		}
		if named[op.Invoke] && op.Type != oracle.Fail {
			h.cited = append(h.cited, t)
		}
	}
	h.cited = slices.DeleteFunc(h.cited, func(t *txn) bool {
		seen := func(s step) bool { return read[s.cell] && s.value != history.Null && len(h.writers[s.cell]) == 1 }
		return t.Type != oracle.Ok && !slices.ContainsFunc(t.steps, seen)
	})
	return h
}

func (l level) confirm(witness, all []oracle.Op) error {
	h := decode(witness, all)
	ops := make([]oracle.Op, len(h.cited))
	for n, t := range h.cited {
		ops[n] = t.Op
		for i, s := range t.steps {
			if !s.writes && l.forbids(h, t, i) {
				return nil
			}
		}
	}
	s := isolation.NewSchedule(consistency.Rules(l), ops, all)
	l.schedule(s, h)
	return s.Refute()
}

// forbids reports whether a read is wrong whatever the order of the transactions.
func (l level) forbids(h registers, t *txn, i int) bool {
	read := t.steps[i]
	if before, repeats := t.previous(i); repeats && before.value != read.value && l.Isolation >= consistency.Snapshot {
		return true
	}
	writers, tried := h.writers[read.cell]
	if read.value == history.Null || slices.Contains(t.steps[:i], step{read.cell, true}) {
		return false
	}
	committed := slices.ContainsFunc(writers, func(w *txn) bool {
		value, _ := w.leaves(read.key)
		return w != t && value == read.value
	})
	return !tried || !committed && l.Isolation >= consistency.Committed
}

// schedule adds what the reads of a witness say of its transactions' order.
func (l level) schedule(s *isolation.Schedule, h registers) {
	// writers lists the transactions that write each key, and readers those that saw each's last write to it.
	type version struct {
		key    string
		writer int
	}
	const initial = -1
	writers, readers := map[string][]int{}, map[version][]int{}
	for n, t := range h.cited {
		for i, step := range t.steps {
			_, overwrites := t.leaves(step.key)
			_, repeats := t.previous(i)
			if overwrites && !repeats {
				writers[step.key] = append(writers[step.key], n)
			}
			switch writer := h.writerOf(step.cell); {
			case step.writes:
			case step.value == history.Null && len(h.writers[step.cell]) == 0:
				readers[version{step.key, initial}] = append(readers[version{step.key, initial}], n)
			case writer >= 0 && writer != n && (l.Isolation > consistency.Uncommitted || overwrites && !repeats):
				s.Know(s.Before(writer, n))
				readers[version{step.key, writer}] = append(readers[version{step.key, writer}], n)
			}
		}
	}
	if l.Isolation < consistency.Snapshot {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(writers)) {
		// first gives what follows if one version is before another: those who saw it missed the other.
		first := func(a, b int) (facts []isolation.Fact) {
			if a != initial {
				facts = append(facts, s.Before(a, b))
			}
			for _, reader := range readers[version{key, a}] {
				if reader != b {
					facts = append(facts, s.Missed(reader, b))
				}
			}
			return facts
		}
		for i, a := range writers[key] {
			s.Know(first(initial, a)...)
			for _, b := range writers[key][:i] {
				s.Either(first(b, a), first(a, b))
			}
		}
	}
}

// writerOf finds, among the cited, the one transaction that can have left a value, or is negative.
func (h registers) writerOf(c cell) int {
	if writers := h.writers[c]; len(writers) == 1 && c.value != history.Null {
		if value, _ := writers[0].leaves(c.key); value == c.value {
			return slices.Index(h.cited, writers[0])
		}
	}
	return -1
}
