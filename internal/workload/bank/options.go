package bank

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/thesis/thesis/internal/workload"
)

const (
	defaultAccounts int64 = 5
	defaultBalance  int64 = 100
	allow                 = "allow"
	// mostMoney is the most that a balance or a total can be.
	mostMoney = 1e15 - 1
)

var options = []workload.Option{
	{
		Name:    "accounts",
		Usage:   "the `number` of accounts in a bank, which are named from 0 (default: those that the history has)",
		Default: defaultAccounts,
		Parse:   between(2, 1000),
	},
	{
		Name:    "balance",
		Usage:   "the `amount` that each account of a bank opened with (default: what the history shows)",
		Default: defaultBalance,
		Parse:   between(1, 1_000_000_000),
	},
	{
		Name:    "negative",
		Usage:   "the `rule` for a balance below zero: forbid (the default) or allow",
		Default: "forbid",
		Choices: []string{"forbid", allow},
	},
}

var flags = []workload.Option{{
	Name:  "total",
	Usage: "the `amount` that a bank's balances must add up to (default: that of its first read)",
	Parse: between(-mostMoney, mostMoney),
}}

func between(least, most int64) func(string) (any, error) {
	return func(written string) (any, error) {
		n, err := strconv.ParseInt(written, 10, 64)
		if err != nil || n < least || n > most {
			return nil, fmt.Errorf("it must be a whole number from %d to %d, not %.40q", least, most, written)
		}
		return n, nil
	}
}

// rules are the options of one world or history. Those that were not given are zero.
type rules struct {
	Accounts, Balance int64
	Negative          string
	Total             *int64
}

func rulesOf(options json.RawMessage) (r rules) {
	_ = json.Unmarshal(options, &r)
	return r
}

// AllowsNegative reports whether the workload's options let an account be overdrawn.
func AllowsNegative(options json.RawMessage) bool { return rulesOf(options).Negative == allow }

// opening gives the first balances of a world.
func (r rules) opening() []int64 {
	return slices.Repeat([]int64{cmp.Or(r.Balance, defaultBalance)}, int(cmp.Or(r.Accounts, defaultAccounts)))
}
