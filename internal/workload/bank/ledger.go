package bank

import (
	"errors"
	"maps"
	"strconv"
)

var errAddsUp = errors.New("its balances are what the transfers could leave")

// ledger is what the transfers of a history must have done, and what they may have.
type ledger struct {
	// certain are the balances that the acknowledged transfers leave.
	certain map[string]int64
	// doubtful counts, for each transfer, how many like it may or may not have happened.
	doubtful map[entry]int64
}

func newLedger(opening map[string]int64) ledger {
	return ledger{maps.Clone(opening), map[entry]int64{}}
}

// named gives the accounts of a list their names.
func named(list []int64) map[string]int64 {
	all := make(map[string]int64, len(list))
	for i, balance := range list {
		all[strconv.Itoa(i)] = balance
	}
	return all
}

func (e entry) applyTo(balances map[string]int64) {
	balances[e.from] -= e.amount
	balances[e.to] += e.amount
}

// refute returns nil if no choice of the doubtful transfers leaves some balances, and otherwise errAddsUp or, after so
// much work, workload.ErrTooHard.
func (l ledger) refute(balances map[string]int64, work int) error {
	numbers, gap := map[string]int{}, []int64(nil)
	number := func(account string) int {
		if _, known := numbers[account]; !known {
			numbers[account], gap = len(gap), append(gap, balances[account]-l.certain[account])
		}
		return numbers[account]
	}
	links := linksOf(l.doubtful, number)
	for _, accounts := range []map[string]int64{balances, l.certain} {
		for account := range accounts {
			if _, linked := numbers[account]; !linked && balances[account] != l.certain[account] {
				return nil
			}
		}
	}
	if cannotCross(links, gap) {
		return nil
	}
	return sweep(byAccount(links, len(gap)), gap, work)
}
