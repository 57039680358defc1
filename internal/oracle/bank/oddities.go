package bank

import (
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// unsteady notes final reads that are each right, and yet differ. That is no FAIL, since a transfer of unknown outcome
// may take effect between them, and reach one node before another.
func (c *checker) unsteady() []oracle.Note {
	finals := c.lastFinals()
	if len(finals) == 0 {
		return nil
	}
	s, _ := c.statementOf(finals[0])
	first := slices.Clone(s.balances)
	for _, read := range finals[1:] {
		if s, _ := c.statementOf(read); !slices.Equal(s.balances, first) {
			return []oracle.Note{{Kind: "unsteady-balances", Count: 1, Text: fmt.Sprintf(
				"Two final reads differ, #%d%s and #%d%s: a transfer of unknown outcome took effect late, was undone, "+
					"or has not reached every node.", finals[0].Invoke, at(finals[0]), read.Invoke, at(read))}}
		}
	}
	return nil
}

// unfunded notes the acknowledged transfers that their accounts could not have paid before the answer. That is no FAIL,
// since a bank may acknowledge a transfer and carry it out later. It sees only some of them.
func (c *checker) unfunded() []oracle.Note {
	if c.Negative == allow || c.opening.balances == nil || c.opening.assumed && !c.marked {
		return nil
	}
	var found sightings
	// most is the most that each account can hold, once the first sent have paid in and the first done have paid out.
	most, sent, done := slices.Clone(c.opening.balances), 0, 0
	for _, t := range c.transfers {
		if t.Type != oracle.Ok {
			continue
		}
		for ; sent < len(c.transfers) && c.transfers[sent].Invoke < t.Return; sent++ {
			if in := c.transfers[sent]; in.Type != oracle.Fail {
				most[in.forwards().to] += in.forwards().amount
			}
		}
		for ; c.transfers[done].Type != oracle.Ok || c.transfers[done].Return < t.Invoke; done++ {
			if out := c.transfers[done]; out.Type == oracle.Ok {
				most[out.forwards().from] -= out.forwards().amount
			}
		}
		if m := t.forwards(); most[m.from] < m.amount {
			found.add(t.Op)
		}
	}
	if found.count == 0 {
		return nil
	}
	return []oracle.Note{{Kind: "unfunded-transfers", Count: found.count, Text: fmt.Sprintf(
		"%s took more than the account can have held then, such as #%d; no read showed the overdraft.",
		history.Counted(int(found.count), "acknowledged transfer"), found.first.Invoke)}}
}
