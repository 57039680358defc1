package uniqueids

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// id is what an operation returned, spelt so that equal values are equal.
type id struct{ key, value string }

func idOf(op oracle.Op) (_ id, given bool) {
	value, err := history.Canonical(op.Value)
	return id{op.Key, string(value)}, err == nil && op.F == Generate.F && op.Type == oracle.Ok
}

// confirm finds two operations of the witness that returned one id.
func confirm(witness, _ []oracle.Op) error {
	givenTo := map[id]int64{}
	for _, op := range witness {
		if v, given := idOf(op); given {
			if other, taken := givenTo[v]; taken && other != op.Invoke {
				return nil
			}
			givenTo[v] = op.Invoke
		}
	}
	return errors.New("its witness shows no two operations that returned the same id")
}

// plant has an operation return the id of any that ended before it.
func plant(ops workload.Ops, rng *prng.Stream) workload.Planted {
	var earlier workload.Choice[json.RawMessage]
	var sites workload.Choice[oracle.Op]
	ops(func(op oracle.Op) {
		if op.Type != oracle.Ok {
			return
		}
		own := op.Value
		if op.Value = earlier.Chosen; earlier.Offered > 0 {
			sites.Offer(rng, op)
		}
		earlier.Offer(rng, own)
	})
	if sites.Offered == 0 {
		return workload.Planted{}
	}
	again := sites.Chosen
	says := fmt.Sprintf("the id %s is given out twice", history.Brief(again.Value))
	return workload.Planted{Says: says, Values: map[int64]json.RawMessage{again.Return: again.Value}}
}
