package bank

import (
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// glanceSteps bounds a search that a verdict does not wait for.
const glanceSteps = 2_000_000

// span is when a read ran: it must show the transfers that were acknowledged before it began, and may show the others
// that began before it ended.
type span struct{ began, ended int64 }

// anyTime is the span of a read that may be as stale as it likes.
var anyTime = span{-1, history.Forever}

func (s span) owes(t transfer) bool { return t.Type == oracle.Ok && t.Return < s.began }

func (s span) allows(t transfer) bool { return t.Type != oracle.Fail && t.Invoke < s.ended }

// audit is what the transfers leave for the reads of a span.
type audit struct {
	span
	// expected are the balances that the owed transfers leave.
	expected []int64
	owed     int
	*doubt
}

func (c *checker) newAudit(s span) *audit {
	a, kinds := &audit{span: s, expected: slices.Clone(c.opening.balances)}, map[move]int64{}
	for _, t := range c.transfers {
		if s.owes(t) {
			t.apply(a.expected, 1)
			a.owed++
		} else if s.allows(t) {
			kinds[t.move]++
		}
	}
	a.doubt = newDoubt(kinds, len(a.expected))
	return a
}

// gap is how far a read's balances are from those expected.
func (c *checker) gap(read *history.Op, a *audit) []int64 {
	s, _ := c.statementOf(read) // judgeRead has met any error
	gap := slices.Clone(s.balances)
	for i := range gap {
		gap[i] -= a.expected[i]
	}
	return gap
}

func (c *checker) judgeFinalReads() oracle.Finding {
	if len(c.finals) == 0 {
		return undecided("No final read succeeded, so whether the transfers were kept is not known.")
	} else if c.opening.balances == nil {
		return c.judgeOfAnyOpening()
	}
	quiet := c.quiet()
	var a *audit
	var hard *history.Op
	for i, read := range c.finals {
		// The reads that follow every transfer share one audit.
		if a == nil || a.began <= quiet {
			if c.budget.steps < 0 {
				return c.limit(read)
			}
			a = c.newAudit(span{read.Invoke, read.Return})
			c.budget.steps -= int64(len(c.transfers)+len(a.cuts)*len(a.choices)) * int64(min(i, 1))
		} else if string(read.Value) == string(c.finals[i-1].Value) {
			continue
		}
		switch gap := c.gap(read, a); a.explains(gap, &c.budget) {
		case tooHard:
			hard = read
		case no:
			if c.opening.guessed || c.opening.assumed && !c.bearsOutDefault(a, gap) {
				return c.judgeOfAnyOpening()
			}
			return c.wrongBalances(read, a, gap)
		case yes:
		}
	}
	if hard != nil {
		return c.limit(hard)
	} else if len(c.found) > 0 {
		return oracle.Finding{}
	}
	for _, t := range c.transfers {
		if t.Type == oracle.Ok && !a.owes(t) {
			return undecided(fmt.Sprintf("No final read began after the transfer %s (#%d), "+
				"so whether it was kept is not known.", c.phrase(t.move), t.Invoke))
		}
	}
	if a.owed == 0 {
		return undecided("No transfer was acknowledged, so none could be seen to be lost.")
	}
	return c.judgeSight(a, c.gap(c.finals[len(c.finals)-1], a))
}

// lastFinals are the final reads that began after every transfer had been sent and every answer to one had come.
func (c *checker) lastFinals() []*history.Op {
	quiet := c.quiet()
	return slices.DeleteFunc(slices.Clone(c.finals), func(read *history.Op) bool { return read.Invoke <= quiet })
}

// quiet is the position of the last record of any transfer.
func (c *checker) quiet() (last int64) {
	for _, t := range c.transfers {
		last = max(last, t.Invoke, t.Return)
	}
	return last
}

// glance is explains with few steps.
func (c *checker) glance(d *doubt, gap []int64) answer {
	return c.budget.within(glanceSteps, func() answer { return d.explains(gap, &c.budget) })
}

// judgeLastRead is for a history with no final reads, in which any read may be stale. Staleness explains a
// transfer that is missing, but not one that shows twice, or that was refused.
func (c *checker) judgeLastRead(all []*history.Op) oracle.Finding {
	passed := c.passed("No read is marked final, so a lost transfer would not have been noticed.")
	read := c.reads[len(c.reads)-1]
	if len(c.found) > 0 || c.opening.balances == nil || c.opening.assumed {
		return passed
	}
	glance := func(s span) (a *audit, gap []int64, found answer) {
		a = c.newAudit(s)
		gap = c.gap(read, a)
		return a, gap, c.glance(a.doubt, gap)
	}
	fresh, gap, found := glance(span{read.Invoke, read.Return})
	if found != no {
		return passed
	}
	// A read gives the opening balances only if the order of the lines, which puts it first, is that of time.
	byOrder := c.opening.from != nil && c.opening.from != c.open
	if _, _, found = glance(anyTime); found == no && (!byOrder || history.Disorder(all, [][]*history.Op{all}) == "") {
		f := c.wrongBalances(read, fresh, gap)
		f.Witness.Steps = append(f.Witness.Steps,
			history.Say("A stale read would not explain it: no choice among all the transfers leaves these balances."))
		return f
	}
	passed.Tolerated = append(passed.Tolerated, oracle.Note{Kind: "stale-reads", Count: 1, Text: fmt.Sprintf(
		"The last read (#%d) is not what the acknowledged transfers leave, and may be stale; "+
			"marking it final makes that a FAIL.", read.Invoke)})
	return passed
}
