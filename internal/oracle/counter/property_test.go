package counter

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/oracle/sample"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// reachable tries every set of adds that a read may hold, and returns what they come to.
func reachable(ops []oracle.Op, read oracle.Op, upToDate bool) []int64 {
	all := []int64{0}
	for _, add := range ops {
		if add.F != "add" || add.Type == oracle.Fail || add.Invoke > read.Return {
			continue
		}
		var with []int64
		for _, n := range all {
			with = append(with, n+workload.Integer(add.Value))
		}
		if upToDate && add.Type == oracle.Ok && add.Return < read.Invoke {
			all = nil
		}
		all = append(all, with...)
	}
	return all
}

// readsHold judges each read by itself: a final one must be a sum, and at linearizable any other within the range of the sums.
func readsHold(ops []oracle.Op, level string) bool {
	return !slices.ContainsFunc(ops, func(read oracle.Op) bool {
		if read.F != "read" || read.Type != oracle.Ok || level == eventual && !read.Final {
			return false
		}
		n, sums := workload.Integer(read.Value), reachable(ops, read, level == linearizable || read.Final)
		return n < slices.Min(sums) || n > slices.Max(sums) || read.Final && !slices.Contains(sums, n)
	})
}

// hasOrder tries every order of the operations that have not been placed.
func hasOrder(ops []oracle.Op, placed int, sum int64, tried map[int]bool) bool {
	if tried[placed] {
		return false
	}
	tried[placed] = true
	deadline := int64(history.Forever)
	for i, op := range ops {
		if placed&(1<<i) == 0 && op.Type == oracle.Ok {
			deadline = min(deadline, op.Return)
		}
	}
	for i, op := range ops {
		n := workload.Integer(op.Value)
		if placed&(1<<i) == 0 && op.Invoke < deadline && op.Type != oracle.Fail &&
			(op.F == "add" && hasOrder(ops, placed|1<<i, sum+n, tried) ||
				op.F == "read" && op.Type == oracle.Ok && n == sum && hasOrder(ops, placed|1<<i, sum, tried)) {
			return true
		}
	}
	return deadline == history.Forever
}

func TestTheOracleAgreesWithBruteForce(t *testing.T) {
	seen := map[string]int{}
	for seed := range sample.Rounds(1200) {
		rng := rand.New(rand.NewPCG(seed, 1))
		system := &sample.Count{Least: 1 - 5*rng.IntN(2), Most: 6}
		all := sample.Record(sample.Shape{Seed: seed, Ops: 10, Clients: 3, Info: 0.3}, system)
		for i, r := range all {
			if r.F == "read" && r.Type == oracle.Ok {
				if all[i].Final = rng.IntN(3) == 0; rng.IntN(4) == 0 {
					all[i].Value = sample.JSON(workload.Integer(r.Value) + int64(rng.IntN(11)-5))
				}
			}
		}
		ops := sample.Bare(sample.Ops(sample.Lines(all)))
		for _, level := range []string{linearizable, eventual} {
			f, classes := judge(t, all, options{Consistency: level}, false)
			wrong := f.Status == oracle.Violation
			if f.Class != BackwardRead {
				require.Equal(t, !readsHold(ops, level), wrong, "seed %d at %s: %s", seed, level, f.Message)
			}
			require.False(t, wrong && hasOrder(ops, 0, 0, map[int]bool{}), "seed %d at %s: %s", seed, level, f.Message)
			for _, class := range classes {
				seen[class]++
			}
		}
	}
	for _, what := range append([]string{string(oracle.OK), string(oracle.Unknown)}, classes...) {
		require.Positive(t, seen[what], what)
	}
}
