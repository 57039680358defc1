package workload

import (
	"errors"
	"fmt"
	"sort"

	"github.com/thesis/thesis/pkg/oracle"
)

// Find returns the index of the operation with an invoke, among ops in order of invocation.
func Find(ops []oracle.Op, invoke int64) (at int, found bool) {
	at = sort.Search(len(ops), func(i int) bool { return ops[i].Invoke >= invoke })
	return at, at < len(ops) && ops[at].Invoke == invoke
}

// Replay checks that a certificate places every ok operation once, and no failed one, in an
// order that real time allows on each key. It has apply carry out each in that order.
func Replay(ops []oracle.Op, certificate []int64, apply func(*oracle.Op) error) error {
	placed, latestInvoke := make([]bool, len(ops)), map[string]int64{}
	for _, invoke := range certificate {
		at, found := Find(ops, invoke)
		if !found || placed[at] || ops[at].Type == oracle.Fail {
			return fmt.Errorf("#%d is placed twice, or failed, or is no operation", invoke)
		}
		op := &ops[at]
		latest := latestInvoke[op.Key]
		if op.Type == oracle.Ok && op.Return < latest {
			return fmt.Errorf("#%d is placed after #%d, which began when it had ended", invoke, latest)
		}
		placed[at], latestInvoke[op.Key] = true, max(latest, invoke)
		if err := apply(op); err != nil {
			return err
		}
	}
	for i := range ops {
		if ops[i].Type == oracle.Ok && !placed[i] {
			return fmt.Errorf("it leaves out #%d", ops[i].Invoke)
		}
	}
	return nil
}

// ErrTooHard is the error of a Confirm that gave up, so the witness may yet hold.
var ErrTooHard = errors.New("the runner reached its limit in confirming its witness")
