package rwregister_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/oracle/rwregister"
	"github.com/thesis/thesis/internal/oracle/sample"
	workload "github.com/thesis/thesis/internal/workload/rwregister"
	"github.com/thesis/thesis/pkg/oracle"
)

type store map[any]any

// sloppy is a store that reads from up to lag commits ago, and garbles one read in slips, unless that is 0.
type sloppy struct {
	sample.Registers
	rng        *rand.Rand
	lag, slips int
	past       []store
}

func (s *sloppy) Apply(_, _ string, value any) (any, bool) {
	now, steps := maps.Clone(s.past[len(s.past)-1]), slices.Clone(value.([][3]any))
	old := func() store { return s.past[max(0, len(s.past)-1-s.rng.IntN(s.lag+1))] }
	slip := func() bool { return s.slips > 0 && s.rng.IntN(s.slips) == 0 }
	view, perKey, seen := maps.Clone(old()), s.rng.IntN(3) == 0, map[any]bool{}
	for i, step := range steps {
		if key := step[1]; perKey && !seen[key] {
			view[key], seen[key] = old()[key], true
		}
		if step[0] == "w" {
			now[step[1]], view[step[1]] = step[2], step[2]
		} else if steps[i][2] = view[step[1]]; slip() {
			steps[i][2] = []any{nil, 1, 2, 3}[s.rng.IntN(4)]
		}
	}
	s.past = append(s.past, now)
	return steps, !slip()
}

type txn struct {
	oracle.Op
	steps [][3]any
}

// exhaustive tries every order of commits, with and without each info transaction.
type exhaustive struct {
	sample.Definition
	ops  []oracle.Op
	txns []txn
}

// exists is given the store as it was before each commit of done, and after the last.
func (e exhaustive) exists(done, left []txn, past []store) bool {
	if !slices.ContainsFunc(left, func(t txn) bool { return t.Type == oracle.Ok }) {
		return true
	}
	for i, t := range left {
		precedes := func(o txn) bool { return e.Precedes(e.ops, o.Op, t.Op) }
		earliest := len(done)
		for earliest > 0 && !precedes(done[earliest-1]) {
			earliest--
		}
		rest := slices.Delete(slices.Clone(left), i, i+1)
		if t.Type == oracle.Fail || slices.ContainsFunc(left, precedes) || !e.canCommit(t, rest, past, earliest) {
			continue
		}
		next := maps.Clone(past[len(past)-1])
		maps.Copy(next, t.leaves())
		if e.exists(append(slices.Clone(done), t), rest, append(slices.Clone(past), next)) {
			return true
		}
	}
	return false
}

func (t txn) leaves() store {
	last := store{}
	for _, s := range t.steps {
		if s[0] == "w" {
			last[s[1]] = s[2]
		}
	}
	return last
}

// canCommit says, by each level's definition, whether t can be the next to commit.
func (e exhaustive) canCommit(t txn, later []txn, past []store, earliest int) bool {
	now := past[len(past)-1]
	runsOn := func(snapshot store) bool {
		view := maps.Clone(snapshot)
		for i, s := range t.steps {
			key, write := s[1], [3]any{"w", s[1], s[2]}
			first := !slices.ContainsFunc(t.steps[:i], func(o [3]any) bool { return o[1] == key })
			switch {
			case s[0] == "w":
				// The first to commit a write to a key wins.
				if view[key] = s[2]; snapshot[key] != now[key] {
					return false
				}
			case e.Dirty:
				tried := slices.ContainsFunc(e.txns, func(o txn) bool { return slices.Contains(o.steps, write) })
				overtakes := func(o txn) bool { return o.Type == oracle.Ok && o.leaves()[key] == s[2] }
				if s[2] != nil && (!tried || first && t.leaves()[key] != nil && slices.ContainsFunc(later, overtakes)) {
					return false
				}
			case e.AnyCommitted:
				held := func(state store) bool { return state[key] == s[2] }
				if !slices.ContainsFunc(past, held) && !slices.Contains(t.steps[:i], write) {
					return false
				}
			case view[key] != s[2]:
				return false
			}
		}
		return true
	}
	return t.Type != oracle.Ok || runsOn(now) || e.Snapshots && slices.ContainsFunc(past[earliest:], runsOn)
}

func levelOf(t *testing.T, name string) (level consistency.Level) {
	require.NoError(t, level.UnmarshalText([]byte(name)))
	return level
}

func confirmAt(level consistency.Level) func(witness, all []oracle.Op) error {
	return workload.Type.Checks(fmt.Appendf(nil, `{"consistency":%q}`, level)).Confirm
}

// judge has the runner confirm each witness. It returns the finding, and all of its classes.
func judge(t *testing.T, level consistency.Level, steps int64, ops []*history.Op) (oracle.Finding, []string) {
	f, err := rwregister.Check(ops, level, steps)
	require.NoError(t, err)
	var all history.Violations
	var classes []string
	all.Add(&f)
	for _, a := range all {
		cited := func(op oracle.Op) bool {
			return slices.ContainsFunc(a.Witness.Ops, func(o oracle.Op) bool { return o.Invoke == op.Invoke })
		}
		named := slices.DeleteFunc(slices.Clone(ops), func(op *history.Op) bool { return !cited(op.Op) })
		related := workload.Type.Foreign(nil).Translate(ops, named)
		witness := slices.DeleteFunc(slices.Clone(related), func(op oracle.Op) bool { return !cited(op) })
		if err := confirmAt(level)(witness, related); err != nil {
			require.NoError(t, err, "%s at %s", sample.JSON(a), level)
		}
		for _, s := range a.Witness.Steps {
			isTo := func(o oracle.Op) bool { return o.Invoke == s.Edge.To }
			require.True(t, s.Edge == nil || slices.ContainsFunc(a.Witness.Ops, isTo), s.Text)
		}
		classes = append(classes, a.Class)
	}
	return f, classes
}

func TestAgreesWithExhaustiveSearch(t *testing.T) {
	statuses := map[string]map[oracle.Status]int{}
	for seed := range sample.Rounds(500) {
		rng := rand.New(rand.NewPCG(seed, 1))
		system := &sloppy{
			Registers: sample.Registers{Keys: 1 + rng.IntN(4), Writes: 99},
			rng:       rng, lag: rng.IntN(4), slips: []int{0, 0, 4, 12}[seed%4], past: []store{{}},
		}
		text := sample.Lines(sample.Record(sample.Shape{
			Seed: seed, Ops: 2 + rng.IntN(6), Clients: 1 + rng.IntN(6), Info: 0.15 * float64(rng.IntN(2)),
		}, system))
		ops := sample.Ops(text)
		e := exhaustive{ops: sample.Bare(ops)}
		for i, op := range e.ops {
			e.txns = append(e.txns, txn{Op: op})
			require.NoError(t, json.Unmarshal(op.Value, &e.txns[i].steps))
		}
		for _, name := range consistency.Names {
			want := oracle.Violation
			if e.Definition = sample.Levels[name]; e.exists(nil, e.txns, []store{{}}) {
				want = oracle.OK
				require.Error(t, confirmAt(levelOf(t, name))(e.ops, e.ops), "%s\n%s", name, text)
			}
			f, _ := judge(t, levelOf(t, name), 1e6, ops)
			require.Equal(t, want, f.Status, "%s: %+v\n%s", name, f.Witness, text)
			if statuses[name] == nil {
				statuses[name] = map[oracle.Status]int{}
			}
			statuses[name][want]++
		}
	}
	for name, counts := range statuses {
		require.Len(t, counts, 2, name)
	}
}
