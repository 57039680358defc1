package listappend_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/oracle/listappend"
	"github.com/thesis/thesis/internal/oracle/sample"
	workload "github.com/thesis/thesis/internal/workload/listappend"
	"github.com/thesis/thesis/pkg/oracle"
)

type store map[string][]int

// sloppy is a store that reads from the past, and with wild also garbles what it does.
type sloppy struct {
	sample.Lists
	rng  *rand.Rand
	wild bool
	past []store
}

func (s *sloppy) Apply(_, _ string, value any) (any, bool) {
	now, txn := maps.Clone(s.past[len(s.past)-1]), slices.Clone(value.([][3]any))
	old := func() store { return s.past[max(0, len(s.past)-1-s.rng.IntN(4))] }
	slip := func() bool { return s.wild && s.rng.IntN(14) == 0 }
	view, perKey := maps.Clone(old()), s.rng.IntN(3) == 0
	for _, key := range slices.Sorted(maps.Keys(now)) {
		if perKey {
			view[key] = old()[key]
		}
	}
	for i, step := range txn {
		key := step[1].(string)
		if step[0] == "r" {
			list := slices.Clone(view[key])
			if slip() {
				list = slices.Clone(now[key])
			}
			if slip() {
				list = append(list[:s.rng.IntN(len(list)+1)], 1+s.rng.IntN(3))
			} else if slip() {
				list = list[:s.rng.IntN(len(list)+1)]
			}
			txn[i][2] = list
			continue
		}
		at := len(now[key])
		if slip() {
			at = s.rng.IntN(at + 1)
		}
		now[key] = slices.Insert(slices.Clone(now[key]), at, step[2].(int))
		view[key] = append(slices.Clone(view[key]), step[2].(int))
	}
	s.past = append(s.past, now)
	return txn, !slip()
}

type step struct {
	f, key  string
	element int
	list    []int
}

func (s *step) UnmarshalJSON(data []byte) error {
	if strings.HasPrefix(string(data), `["r"`) {
		return json.Unmarshal(data, &[]any{&s.f, &s.key, &s.list})
	}
	return json.Unmarshal(data, &[]any{&s.f, &s.key, &s.element})
}

type txn struct {
	oracle.Op
	steps []step
}

// exists tries every order of commits, with and without each info transaction.
// past holds the store as it was before each commit of done, and after the last.
func exists(level sample.Definition, all []oracle.Op, done, left []txn, past []store) bool {
	if !slices.ContainsFunc(left, func(t txn) bool { return t.Type == oracle.Ok }) {
		return !level.Dirty || isWriteOrder(all, done)
	}
	for i, t := range left {
		precedes := func(o txn) bool { return level.Precedes(all, o.Op, t.Op) }
		earliest := len(done)
		for earliest > 0 && !precedes(done[earliest-1]) {
			earliest--
		}
		if slices.ContainsFunc(left, precedes) || !level.Dirty && !canCommit(level, t, past, earliest) {
			continue
		}
		next := maps.Clone(past[len(past)-1])
		for _, s := range t.steps {
			if s.f == "append" {
				next[s.key] = append(slices.Clone(next[s.key]), s.element)
			}
		}
		rest := slices.Delete(slices.Clone(left), i, i+1)
		if exists(level, all, append(slices.Clone(done), t), rest, append(slices.Clone(past), next)) {
			return true
		}
	}
	return false
}

// canCommit says, by each level's definition, whether t can be the next to commit.
func canCommit(level sample.Definition, t txn, past []store, earliest int) bool {
	now := past[len(past)-1]
	runsOn := func(snapshot store) bool {
		own := store{}
		for _, s := range t.steps {
			reads := func(from store) bool { return slices.Equal(s.list, slices.Concat(from[s.key], own[s.key])) }
			switch {
			case s.f == "append":
				// The first to commit an append to a key wins.
				if own[s.key] = append(own[s.key], s.element); !slices.Equal(snapshot[s.key], now[s.key]) {
					return false
				}
			case level.AnyCommitted && own[s.key] == nil && slices.ContainsFunc(past, reads):
			case !reads(snapshot):
				return false
			}
		}
		return true
	}
	return t.Type != oracle.Ok || runsOn(now) || level.Snapshots && slices.ContainsFunc(past[earliest:], runsOn)
}

// isWriteOrder is read-uncommitted: no read invents or repeats an element, and the acknowledged appends
// are in the order of the commits, first in each key's fullest read and then beyond it.
func isWriteOrder(all []oracle.Op, commits []txn) bool {
	tried, fullest := map[string][]int{}, map[string][]int{}
	for _, s := range stepsOf(all...) {
		tried[s.key] = append(tried[s.key], s.element)
	}
	for _, op := range all {
		for _, s := range stepsOf(op) {
			for i, n := range s.list {
				if slices.Index(s.list, n) < i || !slices.Contains(tried[s.key], n) {
					return false
				}
			}
			if len(s.list) > len(fullest[s.key]) {
				fullest[s.key] = s.list
			}
		}
	}
	latest := map[string]int{}
	for _, t := range commits {
		earlier := maps.Clone(latest)
		for _, s := range t.steps {
			if s.f != "append" || t.Type != oracle.Ok {
				continue
			}
			place := slices.Index(append(slices.Clone(fullest[s.key]), s.element), s.element)
			if latest[s.key] = max(latest[s.key], place); place < earlier[s.key] {
				return false
			}
		}
	}
	return true
}

func stepsOf(ops ...oracle.Op) (all []step) {
	for _, op := range ops {
		var steps []step
		if err := json.Unmarshal(op.Value, &steps); err != nil {
			panic(err)
		}
		all = append(all, steps...)
	}
	return all
}

// blind is a store in which each transaction reads one key, missing every append
// to it, and appends to others. Whether that is snapshot isolation turns on an
// order of appends that no read shows.
type blind struct{ elements int }

func (b *blind) Ask(rng *rand.Rand) (f, key string, value any) {
	keys := rng.Perm(6)
	txn := [][3]any{{"r", fmt.Sprint("k", keys[0]), nil}}
	for _, key := range keys[1 : 2+rng.IntN(2)] {
		b.elements++
		txn = append(txn, [3]any{"append", fmt.Sprint("k", key), b.elements})
	}
	return "txn", "", txn
}

func (*blind) Apply(_, _ string, value any) (any, bool) { return value, true }

func TestAgreesWithExhaustiveSearch(t *testing.T) {
	for name, definition := range sample.Levels {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var level consistency.Level
			require.NoError(t, level.UnmarshalText([]byte(name)))
			confirm := workload.Type.Checks(fmt.Appendf(nil, `{"consistency":%q}`, name)).Confirm
			classes, searched := map[string]int{}, false
			const rounds = 400
			for seed := range uint64(rounds) {
				rng := rand.New(rand.NewPCG(seed, 1))
				lists := sample.Lists{Keys: 2 + rng.IntN(4), Length: 99}
				var system sample.System = &sloppy{Lists: lists, rng: rng, wild: seed%2 == 0, past: []store{{}}}
				shape := sample.Shape{
					Seed: seed, Ops: 2 + rng.IntN(5), Clients: 1 + rng.IntN(4), Info: 0.15 * float64(rng.IntN(2)),
				}
				if seed%4 == 1 {
					system, shape.Clients = &blind{}, 12
				}
				records := sample.Record(shape, system)
				ops, err := oracle.Pair(records)
				require.NoError(t, err)
				var txns []txn
				for _, op := range ops {
					if op.Type == oracle.Ok || op.Type == oracle.Info && !definition.Dirty {
						txns = append(txns, txn{op, stepsOf(op)})
					}
				}
				text := sample.Lines(records)
				f, err := listappend.Check(sample.Ops(text), level, 1e6)
				require.NoError(t, err)
				classes[f.Class]++
				if exists(definition, ops, nil, txns, []store{{}}) {
					require.Equal(t, oracle.OK, f.Status, "%+v\n%s", f.Witness, text)
					require.Error(t, confirm(ops, ops), "%s", text)
					continue
				}
				require.Equal(t, oracle.Violation, f.Status, "%s", text)
				for _, a := range append(f.Others, oracle.Anomaly{Witness: f.Witness}) {
					require.Subset(t, ops, a.Witness.Ops)
					require.NoError(t, confirm(a.Witness.Ops, ops), "%+v\n%s", a, text)
					for _, s := range a.Witness.Steps {
						searched = searched || strings.Contains(s.Text, "Suppose")
						isTo := func(o oracle.Op) bool { return o.Invoke == s.Edge.To }
						require.True(t, s.Edge == nil || slices.ContainsFunc(a.Witness.Ops, isTo), s.Text)
					}
				}
			}
			require.Equal(t, definition.Snapshots, searched, "whether some proof went through cases")
			require.InDelta(t, 0.5, float64(classes[""])/rounds, 0.48, "the share of valid histories: %v", classes)
		})
	}
}
