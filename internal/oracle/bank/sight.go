package bank

import (
	"fmt"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// mostSampled is how many transfers stand for all of them.
const mostSampled = 500

// share counts the transfers of a sample whose loss would have shown.
type share struct{ seen, sampled, all int }

func (s share) String() string {
	if s.sampled < s.all {
		return fmt.Sprintf("%d of a sample of %d", s.seen, s.sampled)
	}
	return fmt.Sprintf("%d of the %d", s.seen, s.all)
}

// judgeSight decides whether final balances that add up have earned a PASS. The loss of a transfer would have shown
// if the transfers in doubt cannot explain the balances without it. That must hold for half of the kinds of transfer,
// which measures how likely any wrong balances were to show, and for a tenth of the transfers themselves.
func (c *checker) judgeSight(a *audit, gap []int64) oracle.Finding {
	kept := "The final balances are what the " + history.Counted(a.owed, "acknowledged transfer") + " would leave"
	if a.transfers == 0 {
		return c.passed(kept + ".")
	}
	kept += ", with some or none of the " + history.Counted(a.transfers, "transfer") + " of unknown outcome"
	var kinds []move
	owed, met := make([]move, 0, a.owed), map[move]bool{}
	for _, t := range c.transfers {
		if a.owes(t) {
			if owed = append(owed, t.move); !met[t.move] {
				kinds, met[t.move] = append(kinds, t.move), true
			}
		}
	}
	answers := map[move]answer{}
	steps, hard := c.budget.steps/mostSampled, false
	sample := func(moves []move) share {
		s := share{sampled: min(len(moves), mostSampled), all: len(moves)}
		for i := range s.sampled {
			m := moves[i*s.all/s.sampled]
			if _, known := answers[m]; !known {
				answers[m] = c.budget.within(steps, func() answer { return a.explainsWith(gap, m, 1, &c.budget) })
			}
			if hard = hard || answers[m] == tooHard; answers[m] == no {
				s.seen++
			}
		}
		return s
	}
	hint := " A larger `balance` makes room for more unknown outcomes."
	if more := max(10, 2*c.count()); more <= mostAccounts {
		hint = fmt.Sprintf(" `accounts: %d` makes room for more unknown outcomes.", more)
	}
	byKind, byTransfer := sample(kinds), sample(owed)
	var short string
	switch {
	case 2*byKind.seen < byKind.sampled:
		short = fmt.Sprintf("%s different transfers, and a PASS needs half.", byKind)
	case 10*byTransfer.seen < byTransfer.sampled:
		short = fmt.Sprintf("%s transfers, and a PASS needs a tenth.", byTransfer)
	case byTransfer.seen == byTransfer.all:
		return c.passed(kept + ". Those could not have hidden the loss of any one.")
	default:
		f := c.passed(fmt.Sprintf("%s. A loss would have shown for %s acknowledged transfers.", kept, byTransfer))
		text := fmt.Sprintf(
			"%s had an unknown outcome, so for %d%% of the acknowledged ones a loss would not have shown.",
			history.Counted(a.transfers, "transfer"), 100-100*byTransfer.seen/byTransfer.sampled) + hint
		f.Tolerated = append(f.Tolerated, oracle.Note{Kind: "unknown-transfers", Count: int64(a.transfers), Text: text})
		return f
	}
	if hard {
		short += " For some, the search gave up at max_steps."
	}
	return undecided(kept + ", but those could hide a loss: it would have shown for only " + short + hint)
}

// explainsWith is explains for the balances as they would be if a move had been applied so many more times.
func (d *doubt) explainsWith(gap []int64, m move, times int64, b *budget) answer {
	m.apply(gap, times)
	defer m.apply(gap, -times)
	return d.explains(gap, b)
}
