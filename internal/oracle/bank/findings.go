package bank

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

const unknownOpening = "The history does not show the balances that the bank opened with, so its final reads " +
	"cannot be judged. Give --balance, or begin the history with an open or a read."

func undecided(message string) oracle.Finding {
	return oracle.Finding{Status: oracle.Unknown, Message: message}
}

func (c *checker) limit(read *history.Op) oracle.Finding {
	return oracle.Finding{Status: oracle.Limit, Message: fmt.Sprintf("The search for unknown transfers that explain "+
		"the final read (#%d) gave up at max_steps.", read.Invoke)}
}

// passed says what held of every read, then what held of the last, and what was let pass.
func (c *checker) passed(finals string) oracle.Finding {
	every := fmt.Sprintf("In %s, the total is always %d", history.Counted(len(c.reads), "read"), c.opening.total)
	if c.overdrawn.count == 0 {
		every += " and no balance is negative"
	}
	f := oracle.Finding{Status: oracle.OK, Message: every + ". " + finals}
	if c.opening.assumed && c.marked {
		f.Message += " The accounts are taken to have opened with equal balances."
	}
	tolerate := func(s sightings, kind, what, setting string) {
		if s.count > 0 {
			text := fmt.Sprintf("%s %s, such as #%d; %s makes that a FAIL.",
				history.Counted(int(s.count), "read"), what, s.first.Invoke, setting)
			f.Tolerated = append(f.Tolerated, oracle.Note{Kind: kind, Count: s.count, Text: text})
		}
	}
	tolerate(c.overdrawn, "negative-balances", "had a negative balance", "`negative: forbid`")
	tolerate(c.partial, "absent-accounts", "left out an account, which was taken to be empty", "`--accounts`")
	f.Tolerated = slices.Concat(f.Tolerated, c.unsteady(), c.unfunded())
	return f
}

func (c *checker) wrongAccounts(read *history.Op, s *statement) *oracle.Finding {
	return history.Violation(WrongAccounts, "A read "+s.flaw+".", []*history.Op{read},
		history.Say("The bank has %s, and the read (#%d) returned %s.",
			history.Counted(int(c.count()), "account"), read.Invoke, history.Showing(read.Value, s.blamed)))
}

func (c *checker) wrongTotal(read *history.Op, s *statement) *oracle.Finding {
	want, ops := c.opening.total, []*history.Op{read}
	source := history.Say("The bank opened with %d in all, and no transfer changes that.", want)
	if from := c.opening.totalFrom; from != nil {
		ops = append(ops, from)
		source = history.Say("The first %s (#%d) adds up to %d, and no transfer changes that.",
			from.F, from.Invoke, want)
	}
	return history.Violation(WrongTotal, fmt.Sprintf("A read's balances add up to %d, and not to %d.", s.total, want),
		ops,
		source, history.Say("The read (#%d) returned %s, which is %s.",
			read.Invoke, history.Brief(read.Value), apart(s.total-want)))
}

func apart(gap int64) string {
	if gap < 0 {
		return fmt.Sprint(-gap, " too little")
	}
	return fmt.Sprint(gap, " too much")
}

func negativeBalance(read *history.Op, s *statement) *oracle.Finding {
	account := history.Brief(s.negative)
	return history.Violation(NegativeBalance,
		fmt.Sprintf("Account %s was overdrawn, to %s.", account, unquoted(s.debt)),
		[]*history.Op{read}, history.Say("The read (#%d) returned %s, and a transfer that account %s cannot pay "+
			"must be refused.", read.Invoke, history.Showing(read.Value, s.debt), account))
}

func (c *checker) wrongBalances(read *history.Op, a *audit, gap []int64) oracle.Finding {
	ops := []*history.Op{read}
	if c.opening.from != nil {
		ops = append(ops, c.opening.from)
	}
	transfers := history.Counted(a.owed, "acknowledged transfer")
	if a.transfers > 0 {
		transfers += ", with any choice among the " + history.Counted(a.transfers, "transfer") + " of unknown outcome,"
	}
	steps := []oracle.Step{history.Say("The read (#%d) differs from what the %s would leave: it %s.",
		read.Invoke, transfers, c.differences(read, gap, a))}
	if c.opening.assumed {
		steps = append(steps, history.Say("Each account is taken to have opened with %d, the default of --balance.",
			defaultBalance))
	}
	var blames []string
	for _, one := range c.culprits(a, gap) {
		ops, blames = append(ops, one.Op), append(blames, c.blame(one))
		step := history.Say("It would add up if %s.", c.blame(one))
		if one.mishap == lost {
			step.Edge = &oracle.Edge{From: one.Invoke, To: read.Invoke, Kind: "rt"}
		}
		steps = append(steps, step)
	}
	var where, but string
	if right := c.rightRead(read, a); right != nil {
		where, but = at(read), " Those"+at(right)+" are right."
		if right.Node == "" || read.Node == "" {
			but = " Those of another final read are right."
		} else if right.Node == read.Node {
			but = " Those of another read there are right."
		}
		steps = append(steps, history.Say("Another final read (#%d)%s returned %s, which adds up.",
			right.Invoke, at(right), history.Brief(right.Value)))
	}
	how := "not what the transfers would leave: some were lost or applied twice"
	if len(blames) > 0 {
		how = "wrong, as if " + strings.Join(blames, ", or ")
	}
	message := "The final balances" + where + " are " + how + "." + but
	return *history.Violation(WrongBalances, message, ops, steps...)
}

// rightRead finds a final read that adds up, and that had the same transfers to show as a wrong one.
func (c *checker) rightRead(wrong *history.Op, a *audit) *history.Op {
	finals := c.lastFinals()
	if !slices.Contains(finals, wrong) {
		return nil
	}
	for _, read := range finals {
		if string(read.Value) != string(wrong.Value) && c.glance(a.doubt, c.gap(read, a)) == yes {
			return read
		}
	}
	return nil
}

// at words the node of an operation, if it has one.
func at(op *history.Op) string {
	if op.Node == "" {
		return ""
	}
	return " at " + op.Node
}

// differences words the first few accounts whose balance is beyond the reach of the transfers in doubt.
func (c *checker) differences(read *history.Op, gap []int64, a *audit) string {
	const shown = 5
	var accounts []int
	for account, by := range gap {
		if r := a.cuts[account]; by < r.low || by > r.high {
			accounts = append(accounts, account)
		}
	}
	if accounts == nil {
		return "returned " + history.Brief(read.Value) + ", and no one account shows where the fault is"
	}
	slices.SortFunc(accounts, func(x, y int) int {
		first, second := c.names.Values[x], c.names.Values[y]
		return cmp.Or(cmp.Compare(len(first), len(second)), bytes.Compare(first, second))
	})
	var all []string
	for _, account := range accounts {
		base, r := a.expected[account], a.cuts[account]
		want := fmt.Sprint("not ", base)
		if r.low < r.high && gap[account] < r.low {
			want = fmt.Sprint("where they leave at least ", base+r.low)
		} else if r.low < r.high {
			want = fmt.Sprint("where they leave at most ", base+r.high)
		}
		all = append(all, fmt.Sprintf("%d in account %s, %s", base+gap[account], c.name(account), want))
	}
	if len(all) > shown {
		all = append(all[:shown], "and "+history.Counted(len(all)-shown, "more difference"))
	}
	return "has " + strings.Join(all, "; ")
}
