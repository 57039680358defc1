// Package bank checks that transfers neither make nor lose money. Every read must have the same total, and a
// final read must show each acknowledged transfer once. Other reads may be stale.
package bank

import (
	"cmp"

	"github.com/thesis/thesis/internal/oracle/definition"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// The classes of violation.
const (
	// WrongTotal: the balances of a read do not add up to what the bank holds.
	WrongTotal = "wrong-total"
	// NegativeBalance: a read shows an overdrawn account.
	NegativeBalance = "negative-balance"
	// WrongAccounts: a read lacks the balance of an account, or has an account that the bank does not.
	WrongAccounts = "wrong-accounts"
	// WrongBalances: the total is right, but the transfers cannot have left these balances. A lost transfer
	// leaves the same balances as its reverse applied twice, so the two are one class.
	WrongBalances = "wrong-balances"
)

// Oracle is this model's oracle.
var Oracle = definition.OfHistory("bank", check, "bank")

type checker struct {
	options
	*books
	opening opening
	budget  budget
	found   history.Violations
	// finals are the final reads whose accounts and total are right.
	finals []*history.Op
	// overdrawn and partial are the reads that were let pass with a negative balance, or without an empty account.
	overdrawn, partial sightings
}

func check(h definition.History, o options) (oracle.Finding, error) {
	if !h.Foreign {
		o = o.withDefaults()
	}
	b, err := readBooks(h, o.accounts())
	if err != nil {
		return oracle.Finding{}, err
	} else if len(b.reads) == 0 {
		return undecided("No read succeeded, so nothing was observed."), nil
	}
	c := &checker{options: o, books: b, budget: budget{h.Limits.Steps, h.Limits.Memory}}
	if c.opening, err = b.findOpening(o); err != nil {
		return oracle.Finding{}, err
	}
	for _, read := range b.reads {
		if err := c.judgeRead(read); err != nil {
			return oracle.Finding{}, err
		}
	}
	var outcome oracle.Finding
	if h.Foreign && !b.marked {
		outcome = c.judgeLastRead(h.Ops)
	} else {
		outcome = c.judgeFinalReads()
	}
	c.found.Add(&outcome)
	return *cmp.Or(c.found.Finding(), &outcome), nil
}
