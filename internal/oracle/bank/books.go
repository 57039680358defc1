package bank

import (
	"fmt"
	"iter"
	"strconv"

	"github.com/thesis/thesis/internal/oracle/definition"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// mostMoved bounds the sum of all amounts, so that no sum of some of them overflows.
const mostMoved = 1 << 60

// move is what a transfer does. Transfers with the same move are of one kind, and no balance tells them apart.
type move struct {
	from, to int32
	amount   int64
}

func (m move) isIdle() bool { return m.from == m.to || m.amount == 0 }

// forwards is the same move with an amount that is not negative.
func (m move) forwards() move {
	if m.amount < 0 {
		return move{m.to, m.from, -m.amount}
	}
	return m
}

// apply carries the move out on some balances so many times.
func (m move) apply(balances []int64, times int64) {
	balances[m.from] -= times * m.amount
	balances[m.to] += times * m.amount
}

type transfer struct {
	*history.Op
	move
}

// books are a history in the bank's terms. Accounts are numbered as they are met.
type books struct {
	foreign bool
	// transfers leaves out those that move nothing, and reads those that did not succeed.
	transfers []transfer
	reads     []*history.Op
	// open is the first that did not fail, or nil.
	open *history.Op
	// marked says that some operation is marked final.
	marked bool

	names *history.Numbering
	// exists tells the bank's accounts from other names that transfers have.
	exists []bool
	// declared says that the options or an open give the accounts.
	declared bool
	// positions holds the name and the number of the account at each place in a list.
	positions []account
	// scratch holds the balances of the read that is being judged.
	scratch statement
}

// account has the number -1 if nothing but a read names it.
type account struct {
	name   []byte
	number int
}

func readBooks(h definition.History, accounts int64) (*books, error) {
	b := &books{foreign: h.Foreign, names: history.NewNumbering(0), transfers: make([]transfer, 0, len(h.Ops))}
	for i := range accounts {
		b.admit(strconv.AppendInt(nil, i, 10))
	}
	var moved int64
	for _, op := range h.Ops {
		switch b.marked = b.marked || op.Final; {
		case op.Key != h.Ops[0].Key:
			return nil, op.Errorf("this has another key than line %d, but a history has only one bank", h.Ops[0].Line)
		case op.F == "transfer":
			m, err := b.moveOf(op)
			if moved += max(m.amount, -m.amount); err != nil {
				return nil, err
			} else if moved > mostMoved {
				return nil, op.Errorf("the amounts up to here add up to more than %d", int64(mostMoved))
			} else if !m.isIdle() {
				b.transfers = append(b.transfers, transfer{op, m})
			}
		case op.F != "read" && op.F != "open":
			return nil, op.WrongModel("bank", "open, transfer and read")
		case op.F == "open" && op.Type != oracle.Fail && b.open == nil:
			b.open = op
		case op.F == "read" && op.Type == oracle.Ok:
			b.reads = append(b.reads, op)
		}
	}
	b.dropReadsBeforeOpen()
	return b, b.findAccounts(accounts > 0)
}

// moveOf takes the accounts of a transfer by name, so that 1 and "1" are one.
func (b *books) moveOf(op *history.Op) (move, error) {
	var from, to, amount []byte
	for key, value := range entries(op.Value) {
		switch string(key) {
		case "from", ":from":
			from = value
		case "to", ":to":
			to = value
		case "amount", ":amount":
			amount = value
		}
	}
	n, whole := integer(amount)
	if from == nil || to == nil || string(from) == history.Null || string(to) == history.Null || !whole {
		return move{}, op.Errorf("a transfer needs a from, a to and a whole amount of at most %d digits, not %s",
			mostDigits, history.Brief(op.Value))
	}
	return move{int32(b.names.Of(unquoted(from))), int32(b.names.Of(unquoted(to))), n}, nil
}

// dropReadsBeforeOpen forgets the reads that found no accounts while the bank was not yet open.
func (b *books) dropReadsBeforeOpen() {
	kept := b.reads[:0]
	for _, read := range b.reads {
		empty := len(read.Value) == len("[]") && read.Value[0] >= '[' || string(read.Value) == history.Null
		if b.open == nil || !empty || b.open.Type != oracle.Ok || read.Invoke > b.open.Return {
			kept = append(kept, read)
		}
	}
	b.reads = kept
}

func (b *books) admit(name []byte) {
	number := b.names.Of(name)
	b.exists = append(b.exists, make([]bool, len(b.names.Values)-len(b.exists))...)
	b.exists[number] = true
}

// findAccounts decides which accounts the bank has. Unless they are declared, they are those of the first read and of
// the transfers, since some of Jepsen's banks have no row for an account until it is paid.
func (b *books) findAccounts(given bool) error {
	b.declared = given || b.open != nil
	first := b.open
	if first == nil && len(b.reads) > 0 {
		first = b.reads[0]
	}
	if !given && first != nil {
		for a := range b.balances(first.Value) {
			b.admit(a.name)
		}
	}
	b.positions = nil
	b.exists = append(b.exists, make([]bool, len(b.names.Values)-len(b.exists))...)
	for _, t := range b.transfers {
		switch {
		case b.exists[t.from] && b.exists[t.to]:
		case b.declared && t.Type == oracle.Ok:
			return t.Errorf("this transfer %s names an account that the bank was not opened with", b.phrase(t.move))
		case !b.declared && (t.Type == oracle.Ok || first != nil && isMap(first.Value)):
			b.exists[t.from], b.exists[t.to] = true, true
		}
	}
	return nil
}

// balances yields the accounts of a list or a map, each with its value.
func (b *books) balances(v []byte) iter.Seq2[account, []byte] {
	return func(yield func(account, []byte) bool) {
		for name, value := range entries(v) {
			if !yield(b.account(name), value) {
				return
			}
		}
		place := 0
		for value := range history.Elements(v) {
			if place == len(b.positions) {
				b.positions = append(b.positions, b.account(strconv.AppendInt(nil, int64(place), 10)))
			}
			if !yield(b.positions[place], value) {
				return
			}
			place++
		}
	}
}

func (b *books) account(name []byte) account {
	if number, ok := b.names.Find(name); ok {
		return account{name, number}
	}
	return account{name, -1}
}

func (b *books) name(number int) string { return history.Brief(b.names.Values[number]) }

func (b *books) phrase(m move) string {
	return fmt.Sprintf("of %d from account %s to account %s", m.amount, b.name(int(m.from)), b.name(int(m.to)))
}
