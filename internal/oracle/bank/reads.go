package bank

import (
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
)

// statement is what a read or an open says.
type statement struct {
	balances []int64
	shown    []bool
	total    int64
	// flaw says what is wrong with its accounts, if anything, and blamed is the value at fault.
	flaw   string
	blamed []byte
	// partial says that it leaves out an account, which is taken to be empty.
	partial bool
	// negative is the first account that is overdrawn, if it has a name, and debt is its balance as written.
	negative, debt []byte
}

// statementOf returns a statement that holds until the next call.
func (b *books) statementOf(op *history.Op) (*statement, error) {
	s, n := &b.scratch, len(b.exists)
	*s = statement{balances: slices.Grow(s.balances[:0], n)[:n], shown: slices.Grow(s.shown[:0], n)[:n]}
	clear(s.balances)
	clear(s.shown)
	if !history.IsList(op.Value) && !isMap(op.Value) && string(op.Value) != history.Null {
		return nil, op.Errorf("this %s has %s, which is neither a list nor a map of balances",
			op.F, history.Brief(op.Value))
	}
	for a, value := range b.balances(op.Value) {
		balance, whole := integer(value)
		if s.total += balance; balance < 0 && s.negative == nil {
			s.negative, s.debt = a.name, value
		}
		switch {
		case !whole && b.foreign && !isNoBalance(value):
			return nil, op.Errorf("the balance of account %s is %s, and must be a whole number",
				history.Brief(a.name), history.Brief(value))
		case s.flaw != "":
		case a.number < 0 || !b.exists[a.number]:
			s.flaw, s.blamed = fmt.Sprintf("has an account %s, which the bank does not", history.Brief(a.name)), value
		case !whole:
			s.flaw = fmt.Sprintf("has %s for the balance of account %s", history.Brief(value), history.Brief(a.name))
			s.blamed = value
		case s.shown[a.number]:
			return nil, op.Errorf("this %s has account %s twice", op.F, history.Brief(a.name))
		default:
			s.balances[a.number], s.shown[a.number] = balance, true
		}
	}
	for number, exists := range b.exists {
		if !exists || s.shown[number] || s.flaw != "" {
			continue
		} else if s.partial = !b.declared && isMap(op.Value); !s.partial {
			s.flaw = "lacks account " + b.name(number)
		}
	}
	return s, nil
}

// sightings counts the reads that have something in common.
type sightings struct {
	count int64
	first *history.Op
}

func (s *sightings) add(read *history.Op) {
	if s.count++; s.first == nil {
		s.first = read
	}
}

// judgeRead checks what must hold of every read, however stale.
func (c *checker) judgeRead(read *history.Op) error {
	s, err := c.statementOf(read)
	switch {
	case err != nil:
		return err
	case s.flaw != "":
		if !c.found.Has(WrongAccounts) {
			c.found.Add(c.wrongAccounts(read, s))
		}
	case c.opening.hasTotal && s.total != c.opening.total:
		if !c.found.Has(WrongTotal) {
			c.found.Add(c.wrongTotal(read, s))
		}
	case read.Final:
		c.finals = append(c.finals, read)
	}
	if s.partial {
		c.partial.add(read)
	}
	if s.negative != nil {
		if c.overdrawn.add(read); c.Negative != allow && !c.found.Has(NegativeBalance) {
			c.found.Add(negativeBalance(read, s))
		}
	}
	return nil
}
