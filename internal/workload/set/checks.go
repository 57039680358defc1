package set

import (
	"errors"
	"slices"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// addsOf finds the add of each element, unless it failed.
func addsOf(ops []oracle.Op) map[workload.Member]oracle.Op {
	adds := map[workload.Member]oracle.Op{}
	for _, op := range ops {
		if op.F == Add.F && op.Type != oracle.Fail {
			adds[workload.Member{Key: op.Key, Element: workload.Integer(op.Value)}] = op
		}
	}
	return adds
}

// confirm finds, in the witness, a read that holds what was not yet added, or
// a final one that lacks what was.
func confirm(witness, all []oracle.Op) error {
	adds, cited := addsOf(all), addsOf(witness)
	for _, read := range witness {
		if read.F != Read.F || read.Type != oracle.Ok {
			continue
		}
		elements := workload.Integers(read.Value)
		for _, element := range elements {
			if add, ok := adds[workload.Member{Key: read.Key, Element: element}]; !ok || add.Invoke > read.Return {
				return nil
			}
		}
		for m, add := range cited {
			owed := read.Final && m.Key == read.Key && add.Type == oracle.Ok && add.Return < read.Invoke
			if owed && !slices.Contains(elements, m.Element) {
				return nil
			}
		}
	}
	return errors.New("its witness shows no lost and no unwritten element")
}
