package search_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/oracle/kvappend"
	"github.com/thesis/thesis/internal/oracle/mutex"
	"github.com/thesis/thesis/internal/oracle/register"
	"github.com/thesis/thesis/internal/oracle/sample"
	"github.com/thesis/thesis/internal/oracle/search"
	"github.com/thesis/thesis/pkg/oracle"
)

// careless carries out one of fs on a string or a lock, and now and then forgets that it did.
type careless struct {
	rng   *rand.Rand
	fs    []string
	step  sample.Step
	state string
}

func (c *careless) Ask(rng *rand.Rand) (f, key string, value any) {
	if f = c.fs[rng.IntN(len(c.fs))]; f == "put" || f == "append" {
		value = []string{"a", "b", "ab", ""}[rng.IntN(4)]
	}
	return f, "k", value
}

func (c *careless) Apply(f, _ string, value any) (any, bool) {
	if f == "get" {
		return c.state, true
	}
	next, ok := c.step(c.state, oracle.Op{F: f, Value: sample.JSON(value)})
	if ok && c.rng.IntN(4) > 0 {
		c.state = next
	}
	return value, ok
}

func TestModelsAgreeWithPlainPorcupine(t *testing.T) {
	for name, model := range map[string]struct {
		careless
		check func([]*history.Op, search.Limits) (oracle.Finding, error)
	}{
		"kv-append": {careless{fs: []string{"get", "get", "put", "append", "append"}, step: sample.StringStep}, kvappend.Check},
		"mutex":     {careless{fs: []string{"acquire", "release"}, step: sample.MutexStep, state: "release"}, mutex.Check},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			valid, rounds := 0.0, sample.Rounds(5000)
			for seed := range rounds {
				system := model.careless
				system.rng = rand.New(rand.NewPCG(seed, 1))
				text := sample.Lines(sample.Record(
					sample.Shape{Seed: seed, Ops: 2 + system.rng.IntN(24), Clients: 1 + system.rng.IntN(4), Info: 0.2 * float64(system.rng.IntN(2))}, &system))
				ops := sample.Ops(text)
				f, err := model.check(ops, search.Limits{Steps: 1e7, Memory: 1 << 30})
				require.NoError(t, err)
				if !sample.Plain(sample.Bare(ops), model.state, model.step) {
					require.Equal(t, oracle.Violation, f.Status, "%s", text)
					require.Subset(t, sample.Bare(ops), f.Witness.Ops)
					continue
				}
				valid++
				require.Equal(t, oracle.OK, f.Status, "%s", text)
				require.True(t, sample.Replays(sample.Bare(ops), f.Certificate, model.state, model.step), "%s", text)
			}
			require.InDelta(t, 0.5, valid/float64(rounds), 0.4)
		})
	}
}

func TestAReadThatNoWriteExplainsNeedsNoLongSearch(t *testing.T) {
	for value, class := range map[string]string{"null": register.StaleRead, "999": register.UnwrittenValue} {
		records := sample.Record(sample.Shape{Ops: 3000, Clients: 100, Info: 0.05}, &sample.Register{Values: 20})
		late := records[5000:]
		late[slices.IndexFunc(late, func(r oracle.Record) bool { return r.F == "read" && r.Type == oracle.Ok })].Value = []byte(value)
		f, err := register.Check(sample.Ops(sample.Lines(records)), register.Options{Brief: true, Limits: search.Limits{Steps: 10_000, Memory: 1 << 30}})
		require.NoError(t, err)
		require.Equal(t, class, f.Class, f.Message)
		require.LessOrEqual(t, len(f.Witness.Ops), history.Handful)
	}
}

func TestAHardSearchEndsAtItsLimit(t *testing.T) {
	ops := sample.Ops(sample.Lines(sample.Record(sample.Shape{Ops: 1000, Clients: 200}, &sample.Register{Values: 100})))
	for name, limits := range map[string]search.Limits{"steps": {Steps: 200_000, Memory: 1 << 30}, "memory": {Steps: 1e12, Memory: 4 << 20}} {
		f, err := register.Check(ops, register.Options{Limits: limits})
		require.NoError(t, err)
		require.Equal(t, oracle.Limit, f.Status)
		require.Contains(t, f.Message, "limit on "+name)
	}
}
