package log

import (
	"errors"
	"slices"
	"time"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// fault is the place in a log where a witness goes wrong, and the operation that shows it.
type fault struct {
	by     oracle.Op
	offset int64
}

func (r rules) confirm(witness, all []oracle.Op) error {
	if r.faultIn(witness, all) == nil {
		return errors.New("its witness shows no record that is lost, skipped, repeated, misplaced or made up")
	}
	return nil
}

func byKey(ops []oracle.Op) map[string][]oracle.Op {
	groups := map[string][]oracle.Op{}
	for _, op := range ops {
		groups[op.Key] = append(groups[op.Key], op)
	}
	return groups
}

// faultIn finds where the operations of a witness cannot all be true, or returns nil.
func (r rules) faultIn(witness, all []oracle.Op) *fault {
	cited, whole := byKey(witness), byKey(all)
	for _, op := range witness {
		ops := cited[op.Key]
		if delete(cited, op.Key); ops == nil {
			continue
		}
		if f := r.misplaced(ops, whole[op.Key]); f != nil {
			return f
		}
		for _, later := range ops {
			if f := r.outOfStep(later, ops); f != nil {
				return f
			}
		}
	}
	return nil
}

// misplaced finds, in one log, a record that was not sent, has another's offset, or is one copy too many.
func (r rules) misplaced(witness, all []oracle.Op) *fault {
	sends, copies := map[string][]oracle.Op{}, map[string]int{}
	known := map[record]bool{}
	for _, op := range all {
		if op.F == Send.F && op.Type != oracle.Fail {
			sends[sentBy(op)] = append(sends[sentBy(op)], op)
		}
		for _, told := range toldBy(op) {
			if !known[told] {
				known[told] = true
				copies[told.value]++
			}
		}
	}
	valueAt, offsetOf := map[int64]string{}, map[string]int64{}
	for _, op := range witness {
		for _, told := range toldBy(op) {
			tries := sends[told.value]
			value, taken := valueAt[told.offset]
			offset, placed := offsetOf[told.value]
			if !slices.ContainsFunc(tries, func(send oracle.Op) bool { return send.Invoke <= op.Return }) ||
				taken && value != told.value ||
				placed && offset != told.offset && !r.allowsDuplicates && copies[told.value] > len(tries) {
				return &fault{op, told.offset}
			}
			valueAt[told.offset], offsetOf[told.value] = told.value, told.offset
		}
	}
	return nil
}

// outOfStep finds where an operation breaks the order of a log, or lacks a record that another tells of.
func (r rules) outOfStep(op oracle.Op, witness []oracle.Op) *fault {
	if op.Type != oracle.Ok || op.F != Poll.F {
		return nil
	}
	from, _ := history.Offset(op.Asked)
	page, held, next := pageOf(op.Value), map[int64]bool{}, from
	for _, told := range page {
		if told.offset < next {
			return &fault{op, told.offset}
		}
		held[told.offset], next = true, told.offset+1
	}
	for _, other := range witness {
		// A send that was acknowledged with no offset is somewhere in the log.
		if other.F == Send.F && other.Type == oracle.Ok && other.Value == nil && from == 0 && page == nil &&
			r.owes(op, other) {
			return &fault{op, from}
		}
		for _, told := range toldBy(other) {
			if told.offset >= from && !held[told.offset] && (told.offset < next || page == nil && r.owes(op, other)) {
				return &fault{op, told.offset}
			}
		}
	}
	return nil
}

// owes reports whether a poll had to be up to date with an earlier operation.
func (r rules) owes(poll, earlier oracle.Op) bool {
	overdue := r.within > 0 && earlier.F == Send.F && time.Duration(poll.Start-earlier.End) > r.within
	return earlier.Return < poll.Invoke && (overdue || poll.Final && !earlier.Final)
}
