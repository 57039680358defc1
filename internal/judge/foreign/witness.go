package foreign

import (
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// find returns the operations that some claims name, in order of invocation.
func (h *History) find(claims []oracle.Op) (cited []*history.Op, err error) {
	// JSON turns each byte that is not UTF-8 into U+FFFD.
	agrees := func(claimed, actual string) bool {
		return claimed == "" || slices.Equal([]rune(claimed), []rune(actual))
	}
	var indexes []int
	for _, claim := range claims {
		at := sort.Search(len(h.ops), func(i int) bool { return h.ops[i].Invoke >= claim.Invoke })
		if at == len(h.ops) || h.ops[at].Invoke != claim.Invoke || !agrees(claim.F, h.ops[at].F) ||
			!agrees(claim.Key, h.ops[at].Key) || !agrees(string(claim.Type), string(h.ops[at].Type)) {
			return nil, fmt.Errorf("the history has no such operation as its #%d", claim.Invoke)
		}
		indexes = append(indexes, at)
	}
	slices.Sort(indexes)
	return history.Pick(h.ops, slices.Compact(indexes)), nil
}

// translated returns, in the form that the model's checks take, the operations that
// bear on a witness, or all of them if there is none.
func (h *History) translated(witness []*history.Op) []oracle.Op {
	if h.Translate != nil {
		return h.Translate(h.ops, witness)
	}
	return workload.OnKeysOf(h.ops, witness)
}

// among returns what some operations were translated to.
func among(all []oracle.Op, cited []*history.Op) (witness []oracle.Op) {
	for _, op := range cited {
		for at, _ := workload.Find(all, op.Invoke); at < len(all) && all[at].Invoke == op.Invoke; at++ {
			witness = append(witness, all[at])
		}
	}
	return witness
}

// confirmAround confirms a witness that leaves operations out, by putting back ever
// more of those around its end.
func (h *History) confirmAround(witness, all []oracle.Op) error {
	end := 0
	for _, op := range witness {
		if at, _ := workload.Find(all, op.Invoke); op.Type == oracle.Ok {
			end = at
		}
	}
	for radius := 4; ; radius *= 2 {
		around := all[max(0, end-radius):min(len(all), end+radius)]
		err := h.checks.Confirm(slices.Concat(witness, around), all)
		if err == nil || errors.Is(err, workload.ErrTooHard) || len(around) == len(all) {
			return err
		}
	}
}
