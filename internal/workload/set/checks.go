package set

import (
	"errors"
	"slices"
	"time"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// addsOf finds the adds of each element, but those that failed.
func addsOf(ops []oracle.Op) map[workload.Member][]oracle.Op {
	adds := map[workload.Member][]oracle.Op{}
	for _, op := range ops {
		if op.F == Add.F && op.Type != oracle.Fail {
			m := workload.Member{Key: op.Key, Element: workload.Integer(op.Value)}
			adds[m] = append(adds[m], op)
		}
	}
	return adds
}

// confirm finds, in the witness, a read that holds what was not yet added, or lacks what it had to hold.
func (r rules) confirm(witness, all []oracle.Op) error {
	adds := addsOf(all)
	for _, read := range witness {
		if read.F != Read.F || read.Type != oracle.Ok {
			continue
		}
		held := map[int64]int{}
		for _, element := range workload.Integers(read.Value) {
			held[element]++
		}
		for element, times := range held {
			added := 0
			for _, add := range adds[workload.Member{Key: read.Key, Element: element}] {
				if add.Invoke < read.Return {
					added++
				}
			}
			if added == 0 || r.forbidsDuplicates && times > added {
				return nil
			}
		}
		for _, earlier := range witness {
			if slices.ContainsFunc(r.owed(earlier, read), func(element int64) bool { return held[element] == 0 }) {
				return nil
			}
		}
	}
	return errors.New("its witness shows no read that holds too much or too little")
}

// owed lists the elements that a read must hold because of an earlier operation.
func (r rules) owed(earlier, read oracle.Op) []int64 {
	overdue := r.within > 0 && time.Duration(read.Start-earlier.End) > r.within
	switch {
	case earlier.Key != read.Key || earlier.Type != oracle.Ok || earlier.Return >= read.Invoke:
	case earlier.F == Add.F && (read.Final || overdue):
		return []int64{workload.Integer(earlier.Value)}
	case earlier.F == Read.F && read.Final && r.seenStays:
		return workload.Integers(earlier.Value)
	}
	return nil
}
