package bank_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/sample"
	"github.com/thesis/thesis/internal/workload"
	bankload "github.com/thesis/thesis/internal/workload/bank"
	"github.com/thesis/thesis/pkg/oracle"
)

const opening = 6

// smallBank has small amounts, so that transfers often stand in for each other. A faulty one sometimes loses a
// transfer, repeats it, applies it though it refuses it, or applies half of it.
type smallBank struct {
	balances []int64
	faulty   *rand.Rand
}

func (b *smallBank) Ask(rng *rand.Rand) (f, key string, value any) {
	if rng.IntN(6) == 0 {
		return "read", "", nil
	}
	n := int64(len(b.balances))
	return "transfer", "", bankload.Move{From: rng.Int64N(n), To: rng.Int64N(n), Amount: 1 + rng.Int64N(5)}
}

func (b *smallBank) Apply(f, _ string, value any) (any, bool) {
	if f == "read" {
		return slices.Clone(b.balances), true
	}
	m := value.(bankload.Move)
	ok, paid, received := b.balances[m.From] >= m.Amount, m.Amount, m.Amount
	if b.faulty != nil && b.faulty.IntN(8) == 0 {
		bug := [][3]int64{{1, 0, 0}, {1, 0, 0}, {1, 2, 2}, {0, 1, 1}, {1, 1, 0}}[b.faulty.IntN(5)]
		ok, paid, received = bug[0] == 1, bug[1]*paid, bug[2]*received
	} else if !ok {
		return nil, false
	}
	b.balances[m.From] -= paid
	b.balances[m.To] += received
	return value, ok
}

// addsUp tries every subset of the transfers that a read may show. The one at position without counts as lost.
func addsUp(read oracle.Op, ops []oracle.Op, without int) bool {
	balances := workload.Integers(read.Value)
	undo := func(m bankload.Move, times int64) {
		balances[m.From] += times * m.Amount
		balances[m.To] -= times * m.Amount
	}
	var open []bankload.Move
	for i, op := range ops {
		switch {
		case op.F != "transfer" || op.Type == oracle.Fail || op.Invoke > read.Return || i == without:
		case op.Type == oracle.Ok && op.Return < read.Invoke:
			undo(bankload.MoveOf(op.Value), 1)
		default:
			open = append(open, bankload.MoveOf(op.Value))
		}
	}
	var try func(left []bankload.Move) bool
	try = func(left []bankload.Move) bool {
		if len(left) == 0 {
			return slices.Min(balances) == opening && slices.Max(balances) == opening
		} else if try(left[1:]) {
			return true
		}
		undo(left[0], 1)
		defer undo(left[0], -1)
		return try(left[1:])
	}
	return try(open)
}

func bruteForce(ops []oracle.Op) (status oracle.Status, wrong map[int64]bool) {
	wrong = map[int64]bool{}
	for _, op := range ops {
		if op.F == "read" && op.Type == oracle.Ok {
			balances, excess := workload.Integers(op.Value), int64(0)
			for _, balance := range balances {
				excess += balance - opening
			}
			if excess != 0 || slices.Min(balances) < 0 || op.Final && !addsUp(op, ops, -1) {
				wrong[op.Invoke] = true
			}
		}
	}
	if len(wrong) > 0 {
		return oracle.Violation, wrong
	}
	// These histories are too short for the kinds to suffice and the transfers not to.
	kinds, seen := map[bankload.Move]bool{}, map[bankload.Move]bool{}
	for i, op := range ops {
		if m := bankload.MoveOf(op.Value); op.F == "transfer" && op.Type == oracle.Ok && m.From != m.To {
			if kinds[m] = true; !addsUp(ops[len(ops)-1], ops, i) {
				seen[m] = true
			}
		}
	}
	if len(kinds) == 0 || 2*len(seen) < len(kinds) {
		return oracle.Unknown, nil
	}
	return oracle.OK, nil
}

func TestTheOracleAndTheRunnerAgreeWithBruteForce(t *testing.T) {
	dir, verdicts := t.TempDir(), map[oracle.Status]int{}
	for seed := range sample.Rounds(600) {
		rng := rand.New(rand.NewPCG(seed, 1))
		b := &smallBank{balances: slices.Repeat([]int64{opening}, []int{2, 3, 3, 4, 5, 12}[rng.IntN(6)])}
		if seed%2 == 0 {
			b.faulty = rng
		}
		shape := sample.Shape{Seed: seed, Ops: 4 + rng.IntN(12), Clients: 3, Info: 0.6 * rng.Float64()}
		records := sample.Record(shape, b)
		for i := range records {
			records[i].Final = records[i].F == "read" && seed%3 == 0
		}
		for _, r := range inTurn("final read " + string(sample.JSON(b.balances))) {
			r.Index += int64(2 * shape.Ops)
			r.Time = 1000 * r.Index
			records = append(records, r)
		}
		ops, err := oracle.Pair(records)
		require.NoError(t, err)
		options := fmt.Sprintf(`{"accounts":%d,"balance":%d}`, len(b.balances), opening)
		want, wrong := bruteForce(ops)
		require.False(t, b.faulty == nil && want == oracle.Violation)
		f, err := judge(t, dir, records, options, seed%4 < 2)
		require.NoError(t, err)
		require.Equal(t, want, f.Status, "seed %d: %s\n%s", seed, f.Message, sample.Lines(records))
		if b.faulty == nil && seed%5 < 2 {
			require.NotContains(t, told(f, nil), "unfunded", "seed %d", seed)
			f, err = judge(t, dir, records, fmt.Sprintf(`{"total":%d}`, opening*len(b.balances)), false)
			require.NotRegexp(t, "^(violation|error)", told(f, err), "seed %d", seed)
		}
		for _, op := range ops {
			if op.Final && op.Type == oracle.Ok {
				err := bankload.Type.Checks([]byte(options)).Confirm([]oracle.Op{op}, ops)
				require.Equal(t, wrong[op.Invoke], err == nil, "seed %d: #%d", seed, op.Invoke)
			}
		}
		verdicts[want]++
	}
	require.Len(t, verdicts, 3)
}
