package bank

import (
	"cmp"
	"fmt"

	"github.com/thesis/thesis/internal/oracle/definition"
)

const (
	defaultAccounts = 5
	defaultBalance  = 100
	mostAccounts    = 1000
	mostBalance     = 1_000_000_000
	allow           = "allow"
)

type options struct {
	definition.Options
	// Accounts and Balance are 0 if they were not given.
	Accounts int64  `json:"accounts"`
	Balance  int64  `json:"balance"`
	Negative string `json:"negative"`
	Total    *int64 `json:"total"`
}

// Validate refuses a bank that cannot exist.
func (o options) Validate() error {
	switch {
	case o.Negative != "" && o.Negative != "forbid" && o.Negative != allow:
		return fmt.Errorf("negative is forbid or allow, not %.40q", o.Negative)
	case o.Accounts < 0 || o.Accounts > mostAccounts:
		return fmt.Errorf("accounts is %d, and must be from 2 to %d", o.Accounts, mostAccounts)
	case o.Balance < 0 || o.Balance > mostBalance:
		return fmt.Errorf("balance is %d, and must be from 1 to %d", o.Balance, mostBalance)
	case o.Total == nil || o.Balance == 0:
	case o.Accounts > 0 && *o.Total != o.Accounts*o.Balance:
		return fmt.Errorf("%d accounts of %d do not make the total %d", o.Accounts, o.Balance, *o.Total)
	case *o.Total%o.Balance != 0 || o.accounts() < 1 || o.accounts() > mostAccounts:
		return fmt.Errorf("no number of accounts of %d, up to %d, adds up to %d", o.Balance, mostAccounts, *o.Total)
	}
	return o.Options.Validate()
}

// withDefaults returns the options of a world, which stores none that is at its default.
func (o options) withDefaults() options {
	o.Accounts, o.Balance = cmp.Or(o.accounts(), defaultAccounts), cmp.Or(o.Balance, defaultBalance)
	return o
}

// accounts is how many accounts the options say that there are, or 0.
func (o options) accounts() int64 {
	if o.Accounts == 0 && o.Total != nil && o.Balance > 0 {
		return *o.Total / o.Balance
	}
	return o.Accounts
}
