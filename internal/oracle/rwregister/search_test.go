package rwregister_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/oracle/rwregister"
	"github.com/thesis/thesis/internal/oracle/sample"
	"github.com/thesis/thesis/internal/workload/isolation"
	"github.com/thesis/thesis/pkg/oracle"
)

// lagging is a store with snapshot isolation, whose snapshots are up to lag commits old. If it is
// serial, a transaction that writes reads the latest state, and the store is serializable.
type lagging struct {
	sample.Registers
	rng     *rand.Rand
	lag     int
	serial  bool
	commits int
	written map[any][]committed
}

type committed struct {
	at    int
	value any
}

func (l *lagging) Apply(_, _ string, value any) (any, bool) {
	steps, snapshot, own := slices.Clone(value.([][3]any)), l.commits-l.rng.IntN(l.lag+1), store{}
	if l.serial && slices.ContainsFunc(steps, func(s [3]any) bool { return s[0] == "w" }) {
		snapshot = l.commits
	}
	for i, s := range steps {
		all := l.written[s[1]]
		seen := len(all)
		for seen > 0 && all[seen-1].at > snapshot {
			seen--
		}
		switch {
		case s[0] == "w" && seen < len(all):
			return nil, false
		case s[0] == "w":
			own[s[1]] = s[2]
		case own[s[1]] != nil:
			steps[i][2] = own[s[1]]
		case seen > 0:
			steps[i][2] = all[seen-1].value
		}
	}
	l.commits++
	for key, v := range own {
		l.written[key] = append(l.written[key], committed{l.commits, v})
	}
	return steps, true
}

func record(shape sample.Shape, registers sample.Registers, lag int, serial bool) []*history.Op {
	system := &lagging{
		Registers: registers, rng: rand.New(rand.NewPCG(shape.Seed, 3)), lag: lag, serial: serial,
		written: map[any][]committed{},
	}
	return sample.Ops(sample.Lines(sample.Record(shape, system)))
}

// These are too long for an exhaustive search, and long enough for guesses to be taken back.
// The runner's check of a whole history is the second opinion.
func TestAgreesWithTheRunnerOnLongerHistories(t *testing.T) {
	for seed := range sample.Rounds(40) {
		shape := sample.Shape{Seed: seed, Ops: 60, Clients: 2 + int(seed%30), Info: 0.1}
		ops := record(shape, sample.Registers{Keys: 2 + int(seed%7), Writes: 99}, int(seed%5), seed%3 == 0)
		for level := consistency.SnapshotIsolation; level <= consistency.StrictSerializable; level++ {
			if f, _ := judge(t, level, 1e8, ops); f.Status != oracle.Violation {
				require.Equal(t, oracle.OK, f.Status)
				require.ErrorIs(t, confirmAt(level)(sample.Bare(ops), sample.Bare(ops)), isolation.ErrPossible,
					"seed %d at %s", seed, level)
			}
		}
	}
}

// Unless it is kept near real time, the search of this history loses its way.
func TestVeryOldSnapshotsAreDecided(t *testing.T) {
	shape := sample.Shape{Ops: 3000, Clients: 10, Info: 0.05}
	ops := record(shape, sample.Registers{Keys: 10, Writes: 256}, 200, true)
	f, _ := judge(t, consistency.SnapshotIsolation, 1e7, ops)
	require.Equal(t, oracle.OK, f.Status)
	f, _ = judge(t, consistency.SnapshotIsolation, 1e3, ops)
	require.Equal(t, oracle.Limit, f.Status)
	f, _ = judge(t, consistency.SnapshotIsolation, 1e3, append(ops, sample.Transactions("1 [:r :x 1]")...))
	require.Equal(t, rwregister.UnwrittenValue, f.Class)
}
