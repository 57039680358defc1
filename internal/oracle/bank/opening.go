package bank

import (
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// opening is how the bank began.
type opening struct {
	// total is not known only if the read that should give it lacks a balance.
	total    int64
	hasTotal bool
	// totalFrom is the operation that gave the total, or nil if the options did.
	totalFrom *history.Op
	// balances are nil if they are not known, and from is the operation that gave them, if any.
	balances []int64
	from     *history.Op
	// assumed says that nothing gave them, so they are taken to have been equal. That is guessed, and can support
	// a PASS but no FAIL, unless they are this workload's default and no total was given.
	assumed, guessed bool
}

func (b *books) findOpening(o options) (first opening, err error) {
	if o.Total != nil {
		first.total, first.hasTotal = *o.Total, true
	}
	if o.Balance > 0 {
		first.balances, first.total, first.hasTotal = b.each(o.Balance), o.Balance*b.count(), true
	}
	if b.open != nil {
		return b.opened(first)
	}
	read := b.reads[0]
	s, err := b.statementOf(read)
	if err != nil || first.balances != nil {
		return first, err
	}
	if !first.hasTotal && s.flaw == "" {
		first.total, first.hasTotal, first.totalFrom = s.total, true, read
	}
	tooSoon := func(t transfer) bool { return t.Type != oracle.Fail && t.Invoke < read.Return }
	switch n := b.count(); {
	case !first.hasTotal || n == 0:
	case s.flaw == "" && s.total == first.total && !slices.ContainsFunc(b.transfers, tooSoon):
		first.balances, first.from = slices.Clone(s.balances), read
	case first.total%n == 0:
		first.balances, first.assumed = b.each(first.total/n), true
		first.guessed = o.Total != nil || first.total != n*defaultBalance || !history.IsList(read.Value)
	}
	return first, nil
}

// opened takes the balances from the history's open, which must agree with what the options gave.
func (b *books) opened(given opening) (opening, error) {
	s, err := b.statementOf(b.open)
	switch {
	case err != nil:
		return given, err
	case b.count() == 0:
		return given, b.open.Errorf("this open gives no balances")
	case s.flaw != "":
		return given, b.open.Errorf("this open %s", s.flaw)
	case given.hasTotal && given.total != s.total, given.balances != nil && !slices.Equal(given.balances, s.balances):
		return given, b.open.Errorf("this opens the bank with %s, which the options contradict",
			history.Brief(b.open.Value))
	}
	return opening{
		total: s.total, hasTotal: true, totalFrom: b.open, balances: slices.Clone(s.balances), from: b.open,
	}, nil
}

// count is how many accounts the bank has.
func (b *books) count() (n int64) {
	for _, balance := range b.each(1) {
		n += balance
	}
	return n
}

// each gives every account the same balance.
func (b *books) each(balance int64) []int64 {
	balances := make([]int64, len(b.exists))
	for number, exists := range b.exists {
		if exists {
			balances[number] = balance
		}
	}
	return balances
}
