package register_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/oracle/register"
	"github.com/thesis/thesis/internal/oracle/sample"
	"github.com/thesis/thesis/internal/oracle/search"
	workload "github.com/thesis/thesis/internal/workload/register"
	"github.com/thesis/thesis/pkg/oracle"
)

var roomy = register.Options{Limits: search.Limits{Steps: 1e8, Memory: 1 << 30}}

// liar is a register that now and then goes to another value, past or yet to come.
type liar struct {
	sample.Register
	rng   *rand.Rand
	odds  int
	asked int
}

func (l *liar) Ask(rng *rand.Rand) (string, string, any) {
	l.asked++
	f, key, value := l.Register.Ask(rng)
	if f == "cas" && rng.IntN(3) == 0 {
		value.([]any)[0] = l.near()
	}
	return f, key, value
}

func (l *liar) near() any {
	if l.Values > 0 {
		return l.rng.IntN(l.Values)
	}
	if v := l.asked + 1 - l.rng.IntN(6); v > 0 {
		return v
	}
	return nil
}

func (l *liar) Apply(f, key string, value any) (any, bool) {
	switch {
	case l.rng.IntN(l.odds) > 0:
	case f == "cas":
		l.Register.Apply("write", key, value.([]any)[0])
	default:
		l.Register.Apply("write", key, l.near())
	}
	return l.Register.Apply(f, key, value)
}

// agree checks a finding against porcupine, and its certificate or witness by themselves.
func agree(t *testing.T, records []oracle.Record) oracle.Finding {
	t.Helper()
	text := sample.Lines(records)
	ops, err := oracle.Pair(records)
	require.NoError(t, err)
	f, err := register.Check(sample.Ops(text), roomy)
	require.NoError(t, err)
	if sample.Plain(ops, history.Null, sample.RegisterStep) {
		require.Equal(t, oracle.OK, f.Status, "%s\n%s", f.Message, text)
		require.True(t, sample.Replays(ops, f.Certificate, history.Null, sample.RegisterStep), "%v\n%s", f.Certificate, text)
		return f
	}
	require.Equal(t, oracle.Violation, f.Status, "%s\n%s", f.Message, text)
	var all history.Violations
	all.Add(&f)
	require.Len(t, all, 1+len(f.Others), "a class is listed twice")
	for _, a := range all {
		requireTrue(t, a, ops, text)
	}
	return f
}

// requireTrue has porcupine and the runner reject a witness.
func requireTrue(t *testing.T, f oracle.Anomaly, ops []oracle.Op, text []byte) {
	t.Helper()
	require.NoError(t, workload.Type.Checks(nil).Confirm(f.Witness.Ops, ops), "%s\n%s", f.Message, text)
	require.NotEmpty(t, workload.Type.Anomalies[f.Class].Meaning)
	require.Subset(t, ops, f.Witness.Ops)
	require.False(t, sample.Plain(f.Witness.Ops, history.Null, sample.RegisterStep), "%s", text)
	for _, step := range f.Witness.Steps {
		if e := step.Edge; e != nil && e.Kind == "rt" {
			from := f.Witness.Ops[slices.IndexFunc(f.Witness.Ops, func(o oracle.Op) bool { return o.Invoke == e.From })]
			require.True(t, from.Type == oracle.Ok && from.Return < e.To, "%s\n%s", step.Text, text)
		}
	}
}

func TestAgreesWithPorcupine(t *testing.T) {
	for name, values := range map[string]int{"unique values": 0, "repeated values": 3} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			classes := map[string]int{}
			rounds := sample.Rounds(10_000)
			for seed := range rounds {
				rng := rand.New(rand.NewPCG(seed, 1))
				shape := sample.Shape{Seed: seed, Ops: 2 + rng.IntN(14), Clients: 1 + rng.IntN(5), Info: 0.2 * float64(rng.IntN(3))}
				records := sample.Record(shape, &liar{Register: sample.Register{Values: values}, rng: rng, odds: 4})
				f := agree(t, records[:len(records)-rng.IntN(3)])
				classes[f.Class]++
				if values == 0 && f.Witness != nil {
					requireClosed(t, f.Witness.Ops)
				}
			}
			for _, class := range []string{"", register.StaleRead, register.LostUpdate, register.UnwrittenValue} {
				require.Greater(t, classes[class], int(rounds/200), "too few histories of class %q", class)
			}
		})
	}
}

// requireClosed checks that something in a witness saw each info operation's value.
func requireClosed(t *testing.T, ops []oracle.Op) {
	t.Helper()
	for _, op := range ops {
		if op.Type == oracle.Info {
			made, _ := sample.RegisterStep("", op)
			require.True(t, slices.ContainsFunc(ops, func(o oracle.Op) bool {
				return o.F == "read" && string(o.Value) == made || o.F == "cas" && strings.HasPrefix(string(o.Value), "["+made+",")
			}), "nothing observes #%d in %+v", op.Invoke, ops)
		}
	}
}

func TestLongHistoriesAreSearchedInWindows(t *testing.T) {
	t.Parallel()
	statuses := map[oracle.Status]int{}
	for seed := range uint64(30) {
		shape := sample.Shape{Seed: seed, Ops: 2000, Clients: 4, Info: 0.002}
		system := &liar{Register: sample.Register{Values: 4}, rng: rand.New(rand.NewPCG(seed, 1)), odds: 600}
		statuses[agree(t, sample.Record(shape, system)).Status]++
	}
	require.Greater(t, statuses[oracle.OK], 3)
	require.Greater(t, statuses[oracle.Violation], 3)
}
