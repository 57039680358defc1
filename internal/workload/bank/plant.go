package bank

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// plantTries is how many transfers are tried for one whose loss the unknown ones do not hide.
const plantTries = 32

// plant takes an acknowledged transfer out of a final read. If the loss of each that it tries would be hidden, or would
// overdraw an account and so be too easy to see, it takes out only the half that pays in.
func (r rules) plant(ops workload.Ops, rng *prng.Stream) workload.Planted {
	opening := r.opening()
	l := newLedger(named(opening))
	var sites [plantTries]workload.Choice[oracle.Op]
	var read oracle.Op
	var lastAcknowledged int64
	acknowledged := 0
	ops(func(op oracle.Op) {
		switch {
		case op.F == Transfer.F && op.Type == oracle.Ok:
			entryOf(op.Value).applyTo(l.certain)
			sites[acknowledged%plantTries].Offer(rng, op)
			acknowledged, lastAcknowledged = acknowledged+1, op.Return
		case op.F == Transfer.F && op.Type == oracle.Info:
			l.doubtful[entryOf(op.Value)]++
		case op.Type == oracle.Ok && op.Final && len(workload.Integers(op.Value)) == len(opening):
			read = op
		}
	})
	if acknowledged == 0 || !read.Final || read.Invoke < lastAcknowledged {
		return workload.Planted{}
	}
	planted := func(balances []int64, lacks string, transfer oracle.Op) workload.Planted {
		value, _ := json.Marshal(balances)
		says := fmt.Sprintf("a final read lacks %s %s (#%d)", lacks, describe(transfer)[0], transfer.Invoke)
		return workload.Planted{Says: says, Values: map[int64]json.RawMessage{read.Return: value}}
	}
	for _, site := range sites[:min(acknowledged, plantTries)] {
		m, without := MoveOf(site.Chosen.Value), workload.Integers(read.Value)
		without[m.From] += m.Amount
		without[m.To] -= m.Amount
		if (r.Negative == allow || slices.Min(without) >= 0) && l.refute(named(without), glanceWork) == nil {
			return planted(without, "the acknowledged", site.Chosen)
		}
	}
	m, unpaid := MoveOf(sites[0].Chosen.Value), workload.Integers(read.Value)
	unpaid[m.To] -= m.Amount
	return planted(unpaid, "what was paid in by the acknowledged", sites[0].Chosen)
}
