package counter

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

func isAnswer(op oracle.Op) bool { return op.F == Read.F && op.Type == oracle.Ok }

func valueOf(op oracle.Op) int64 {
	n, _ := countOf(op.Value)
	return n
}

// owes reports whether a read must count an add.
func (r rules) owes(read, add oracle.Op) bool {
	overdue := r.within > 0 && time.Duration(read.Start-add.End) > r.within
	return add.Type == oracle.Ok && add.Return < read.Invoke && (!r.eventual || read.Final || overdue)
}

// confirm finds, in the witness, a read that no adds can have made, or that goes back on another.
func (r rules) confirm(witness, all []oracle.Op) error {
	failure := errors.New("its witness shows no read that counts too much or too little")
	for _, read := range witness {
		if !isAnswer(read) || r.eventual && !read.Final && r.within == 0 {
			continue
		}
		adds := slices.DeleteFunc(slices.Clone(all), func(op oracle.Op) bool {
			return op.F != Add.F || op.Key != read.Key || op.Type == oracle.Fail || op.Invoke > read.Return
		})
		if slices.ContainsFunc(witness, func(earlier oracle.Op) bool { return r.goesBack(earlier, read, adds) }) {
			return nil
		}
		if possible, err := r.possible(read, adds); err != nil {
			failure = err
		} else if !possible {
			return nil
		}
	}
	return failure
}

// possible reports whether a read is the sum of the adds that it owes and some of the others.
func (r rules) possible(read oracle.Op, adds []oracle.Op) (bool, error) {
	extra := valueOf(read)
	var others []int64
	for _, add := range adds {
		if r.owes(read, add) {
			extra -= valueOf(add)
		} else {
			others = append(others, valueOf(add))
		}
	}
	return makes(others, extra)
}

// goesBack reports whether a read of a counter that only grows is too low to follow an earlier one.
func (r rules) goesBack(earlier, read oracle.Op, adds []oracle.Op) bool {
	if r.eventual || !isAnswer(earlier) || earlier.Key != read.Key || earlier.Return >= read.Invoke {
		return false
	}
	// The later read holds all of the earlier, and all that it owes. These are what the two can share.
	var owed, shared int64
	for _, add := range adds {
		n := valueOf(add)
		if n < 0 {
			return false
		} else if !r.owes(read, add) {
			continue
		}
		if owed += n; add.Invoke < earlier.Return {
			shared += n
		}
	}
	return valueOf(read) < valueOf(earlier)+owed-shared
}

// plantLostAdd has the final reads of a key lack one of its acknowledged adds, and all the unknown ones.
func plantLostAdd(ops workload.Ops, rng *prng.Stream) workload.Planted {
	type site struct {
		add  oracle.Op
		owed int64
	}
	var sites workload.Choice[site]
	latest, finals := map[string]site{}, map[string][]int64{}
	ops(func(op oracle.Op) {
		switch s, added := latest[op.Key]; {
		case op.Type != oracle.Ok:
		case op.F == Add.F:
			latest[op.Key] = site{op, s.owed + valueOf(op)}
		case op.Final && added && s.add.Return < op.Invoke:
			finals[op.Key] = append(finals[op.Key], op.Return)
			sites.Offer(rng, s)
		}
	})
	if sites.Offered == 0 {
		return workload.Planted{}
	}
	lost, values := sites.Chosen.add, map[int64]json.RawMessage{}
	for _, at := range finals[lost.Key] {
		values[at] = strconv.AppendInt(nil, sites.Chosen.owed-valueOf(lost), 10)
	}
	says := fmt.Sprintf("each final read of %s lacks the acknowledged add of %s", lost.Key, lost.Value)
	return workload.Planted{Says: says, Values: values}
}
