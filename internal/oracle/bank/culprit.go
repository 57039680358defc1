package bank

import (
	"fmt"

	"github.com/thesis/thesis/pkg/oracle"
)

const (
	// mostCulprits is how many explanations are worth naming. More than that fit only by chance.
	mostCulprits = 3
	culpritSteps = 20_000_000
)

// mishap is what may have become of one transfer, and how many more times it must be applied to make up for that.
type mishap struct {
	says  string
	times int64
}

var (
	lost    = mishap{"was lost", 1}
	twice   = mishap{"was applied twice", -1}
	refused = mishap{"was applied, though it had failed", -1}
)

// culprit is a mishap that would explain a read's balances, if it befell any of count transfers of one kind.
type culprit struct {
	transfer
	mishap
	count int
}

// culprits lists the mishaps of which any one would explain a gap, or none if there are too many.
func (c *checker) culprits(a *audit, gap []int64) (found []*culprit) {
	type suspicion struct {
		move
		mishap
	}
	b, tried := budget{culpritSteps, c.budget.memory}, map[suspicion]*culprit{}
	try := func(t transfer, m mishap) {
		match, known := tried[suspicion{t.move, m}]
		if !known {
			if a.explainsWith(gap, t.move, m.times, &b) == yes {
				match = &culprit{transfer: t, mishap: m}
				found = append(found, match)
			}
			tried[suspicion{t.move, m}] = match
		}
		if match != nil {
			match.count++
		}
	}
	for _, t := range c.transfers {
		if a.owes(t) {
			try(t, lost)
		}
		if a.allows(t) {
			try(t, twice)
		} else if t.Type == oracle.Fail && t.Invoke < a.ended {
			try(t, refused)
		}
		if len(found) > mostCulprits || b.steps < 0 {
			return nil
		}
	}
	return found
}

func (c *checker) blame(one *culprit) string {
	such := ""
	if one.count > 1 {
		such = fmt.Sprintf(" (or another of %d such transfers)", one.count)
	}
	return fmt.Sprintf("transfer #%d %s%s %s", one.Invoke, c.phrase(one.move), such, one.says)
}
