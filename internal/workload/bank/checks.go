package bank

import (
	"cmp"
	"errors"
	"slices"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// The most states that a sweep tries. To confirm is worth twice the states that the oracle tries by default, and
// a question that has another way out is worth little.
const (
	confirmWork = 50_000_000
	glanceWork  = 200_000
)

// confirm finds, in the witness, a read that no bank could give after the history's transfers.
func (r rules) confirm(witness, all []oracle.Op) (err error) {
	t := r.termsOf(all)
	reads := slices.DeleteFunc(slices.Clone(witness), func(op oracle.Op) bool {
		return op.F != Read.F || op.Type != oracle.Ok
	})
	if slices.ContainsFunc(reads, func(read oracle.Op) bool { return r.isPlainlyWrong(read, t) }) {
		return nil
	}
	if t.Opening == nil {
		return r.confirmOfAnyOpening(reads, all)
	}
	for _, read := range slices.Backward(reads) {
		switch why := ledgerFor(read, t.Opening, all).refute(amountsOf(read), confirmWork); {
		case why == nil:
			return nil
		case errors.Is(why, workload.ErrTooHard):
			err = why
		}
	}
	return cmp.Or(err, errNoWrongRead)
}

var errNoWrongRead = errors.New("its witness shows no read that the transfers could not have left")

// confirmOfAnyOpening finds a final read that only an overdrawn opening would explain, or two that none would.
func (r rules) confirmOfAnyOpening(reads, all []oracle.Op) error {
	if len(reads) == 0 {
		return errNoWrongRead
	}
	read, other := reads[0], reads[len(reads)-1]
	l, most := ledgerFor(read, map[string]int64{}, all), amountsOf(read)
	for account, moved := range l.certain {
		most[account] -= moved
	}
	// The other read is held to this one, from which the doubtful transfers may first be undone.
	between := ledgerFor(other, most, all)
	for e, count := range l.doubtful {
		between.doubtful[entry{e.to, e.from, e.amount}] += count
		most[e.from] += count * max(e.amount, 0)
		most[e.to] += count * max(-e.amount, 0)
	}
	if r.Negative != allow && isOverdrawn(most) {
		return nil
	} else if err := between.refute(amountsOf(other), confirmWork); !errors.Is(err, errAddsUp) {
		return err
	}
	return errNoWrongRead
}

// isPlainlyWrong reports whether a read is wrong whatever the transfers did.
func (r rules) isPlainlyWrong(read oracle.Op, t terms) bool {
	shown, _ := balancesOf(read.Value)
	amounts, sum, whole := shown.money()
	return !whole || !t.hasAccounts(amounts, isMap(read.Value)) || t.Total != nil && sum != *t.Total ||
		r.Negative != allow && isOverdrawn(amounts)
}

func amountsOf(read oracle.Op) map[string]int64 {
	shown, _ := balancesOf(read.Value)
	amounts, _, _ := shown.money()
	return amounts
}

func isOverdrawn(amounts map[string]int64) bool {
	for _, balance := range amounts {
		if balance < 0 {
			return true
		}
	}
	return false
}

// ledgerFor says what a read must show, and what it may. Only a final read must show anything.
func ledgerFor(read oracle.Op, opening map[string]int64, all []oracle.Op) ledger {
	l := newLedger(opening)
	for _, op := range all {
		switch {
		case op.F != Transfer.F || op.Type == oracle.Fail || op.Invoke > read.Return:
		case read.Final && op.Type == oracle.Ok && op.Return < read.Invoke:
			entryOf(op.Value).applyTo(l.certain)
		default:
			l.doubtful[entryOf(op.Value)]++
		}
	}
	return l
}
