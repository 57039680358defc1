package bank

import (
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// bearsOutDefault reports whether a history that does not say how the bank opened shows that it was with the default:
// its first read fits that, or one mishap is all that parts a wrong final read from it.
func (c *checker) bearsOutDefault(wrong *audit, gap []int64) bool {
	read := c.reads[0]
	if s, _ := c.statementOf(read); slices.Equal(s.balances, c.opening.balances) {
		return true
	}
	first := c.newAudit(span{read.Invoke, read.Return})
	return c.glance(first.doubt, c.gap(read, first)) == yes || len(c.culprits(wrong, gap)) > 0
}

// judgeOfAnyOpening convicts only the final reads that are wrong however the bank opened.
func (c *checker) judgeOfAnyOpening() oracle.Finding {
	finals := c.lastFinals()
	if len(finals) == 0 {
		return undecided(unknownOpening)
	}
	first, either := finals[0], map[move]int64{}
	s, _ := c.statementOf(first)
	shown, most := slices.Clone(s.balances), slices.Clone(s.balances)
	for _, t := range c.transfers {
		switch m := t.forwards(); t.Type {
		case oracle.Ok:
			m.apply(most, -1)
		case oracle.Fail:
		default:
			most[m.from] += m.amount
			either[m]++
			either[move{m.to, m.from, m.amount}]++
		}
	}
	if account := slices.Index(most, slices.Min(most)); most[account] < 0 && c.Negative != allow {
		return *history.Violation(WrongBalances, fmt.Sprintf("The final balances are wrong, however the bank opened. "+
			"Account %s has less than the transfers paid into it.", c.name(account)), finals[:1],
			history.Say("The read (#%d) has %d in account %s, which must then have opened with %d or less.",
				first.Invoke, shown[account], c.name(account), most[account]))
	}
	between := newDoubt(either, len(shown))
	for _, read := range finals[1:] {
		if c.glance(between, c.gap(read, &audit{expected: shown})) == no {
			return *history.Violation(WrongBalances,
				"Two final reads differ, and no transfers of unknown outcome explain that.", []*history.Op{first, read},
				history.Say("After the last transfer, one read (#%d) returned %s, and another (#%d) returned %s.",
					first.Invoke, history.Brief(first.Value), read.Invoke, history.Brief(read.Value)))
		}
	}
	return undecided(unknownOpening)
}
