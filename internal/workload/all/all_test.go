package all

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/builtin"
	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/bank"
	"github.com/thesis/thesis/internal/workload/listappend"
	"github.com/thesis/thesis/internal/workload/set"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

func TestFinalReadsCoverEveryKeyAndReadersRead(t *testing.T) {
	for _, kind := range Types {
		g, rng, used := kind.New(schema.Workload{Keys: 2, Mix: kind.Mix}, nil), prng.New(1, "test", 0), map[string]bool{}
		for i := range 2000 {
			req := g.Next(rng, i%4 == 0)
			reads, writes := kind.Keys(req.F, req.Key, req.Value)
			require.Contains(t, kind.Operations, req.Operation)
			if i%4 == 0 {
				require.NotEmpty(t, reads, kind.Name)
				require.True(t, len(writes) == 0 || kind.NoFinalReads, kind.Name)
			}
			for _, key := range append(reads, writes...) {
				used[key] = true
			}
			if i == 1000 {
				g.Freeze(nil)
			}
		}
		if kind.NoFinalReads {
			continue
		}
		require.True(t, len(used) > 2 || kind.Name == bank.Type.Name, "%s froze no key", kind.Name)
		for _, req := range g.Final() {
			reads, _ := kind.Keys(req.F, req.Key, req.Value)
			delete(used, reads[0])
		}
		require.Empty(t, used, kind.Name)
	}
}

func TestNoLaterWriteCoversALastingOne(t *testing.T) {
	for _, kind := range slices.DeleteFunc(slices.Clone(Types), func(t workload.Type) bool { return t.NoFinalReads }) {
		g, rng := kind.New(schema.Workload{Keys: 1, Mix: kind.Mix}, nil), prng.New(1, "test", 0)
		req := g.Lasting(rng)
		_, lasting := kind.Keys(req.F, req.Key, req.Value)
		require.Len(t, lasting, 1, kind.Name)
		require.True(t, slices.ContainsFunc(g.Final(), func(r workload.Request) bool {
			reads, _ := kind.Keys(r.F, r.Key, r.Value)
			return slices.Equal(reads, lasting)
		}), kind.Name)
		// A workload that takes within keeps all of its writes, at least under some options.
		if _, accumulates := g.(workload.Accumulator); accumulates || kind.TakesWithin() {
			continue
		}
		for range 200 {
			req := g.Next(rng, false)
			_, writes := kind.Keys(req.F, req.Key, req.Value)
			require.NotContains(t, writes, lasting[0], kind.Name)
		}
	}
}

func TestALostWriteIsOneBugWhetherOrNotItsRollbackShows(t *testing.T) {
	kv := func(class string) schema.Bug { return schema.Bug{Oracle: "linearizable-kv", Class: class} }
	require.True(t, SameBug(kv("stale-read"), kv("rolled-back-write")))
	require.True(t, SameBug(kv("rolled-back-write"), kv("stale-read")))
	require.False(t, SameBug(kv("stale-read"), kv("lost-update")))
	require.False(t, SameBug(kv("stale-read"), schema.Bug{Oracle: "own", Class: "stale-read"}))
}

func TestWithOneKeyNoTransactionSpansTwo(t *testing.T) {
	for keys, most := range map[int]int{1: 1, 8: 4} {
		kind, widest := listappend.Type, 0
		g, rng := kind.New(schema.Workload{Keys: keys, Mix: kind.Mix}, nil), prng.New(1, "test", 0)
		for i := range 2000 {
			req := g.Next(rng, i%2 == 0)
			reads, writes := kind.Keys(req.F, req.Key, req.Value)
			widest = max(widest, len(slices.Compact(slices.Sorted(slices.Values(append(reads, writes...))))))
		}
		require.Equal(t, most, widest)
	}
}

func TestAnswersAreValidated(t *testing.T) {
	check := func(kind workload.Type, req workload.Request, cases map[string]string) {
		for answer, want := range cases {
			got, err := kind.New(schema.Workload{Keys: 1}, nil).Complete(req, json.RawMessage(answer))
			require.Equal(t, want, string(got), answer)
			require.Equal(t, want == "", err != nil, answer)
		}
	}
	check(set.Type, set.Read.On("k0", nil), map[string]string{
		`[3, "1"]`: "[1,3]", `null`: "[]", `7`: "", `[1.5]`: "", `[null]`: "", `["x"]`: "", ``: "",
	})
	check(listappend.Type, listappend.Txn.On("", json.RawMessage(`[["append","k0",4],["r","k1",null]]`)), map[string]string{
		`[["append", "k0", 4], ["r", "k1", [2, 1]]]`: `[["append","k0",4],["r","k1",[2,1]]]`,
		`[["append","k0",4],["r","k1",null]]`:        `[["append","k0",4],["r","k1",[]]]`,
		`[["append","k0",5],["r","k1",[]]]`:          "",
		`[["append","k0",4],["r","k2",[]]]`:          "",
		`[["append","k0",4],["r","k1",3]]`:           "",
		`[["append","k0",4]]`:                        "",
		`null`:                                       "",
	})
}

func TestEveryWorkloadIsWhole(t *testing.T) {
	for _, kind := range Types {
		checks := kind.Checks(nil)
		require.NotNil(t, checks.Plant, "%s plants no anomaly", kind.Name)
		require.NotNil(t, checks.Confirm, "%s confirms no witness", kind.Name)
		require.NotNil(t, kind.Foreign(nil).Vacuity, "%s passes a history that shows nothing", kind.Name)
		require.True(t, checks.Certify != nil || kind.Foreign(nil).Control != "", "%s has no control", kind.Name)
		require.NoError(t, builtin.CheckOptions(kind.Oracle, nil))
		require.True(t, slices.IsSortedFunc(kind.Mix, func(a, b schema.Weight) int { return strings.Compare(a.F, b.F) }))
		for _, op := range kind.Operations {
			require.Equal(t, kind.Name, op.Workload)
		}
		for _, o := range kind.Options {
			value, err := o.Read(fmt.Sprint(o.Default))
			require.NoError(t, err)
			require.Equal(t, o.Default, value)
			options, _ := json.Marshal(map[string]any{o.Name: value})
			require.NoError(t, builtin.CheckOptions(kind.Oracle, options))
		}
	}
}

func TestWhatAReadOnlyOperationReturnedIsMarked(t *testing.T) {
	op := oracle.Op{Type: oracle.Ok, F: "top", Key: "k0", Value: json.RawMessage("3")}
	require.Equal(t, []string{"top k0 3"}, workload.Type{}.Steps(op))
	kind := workload.Type{Operations: []workload.Operation{{F: "top", ReadOnly: true}}}
	require.Equal(t, []string{"top k0 → 3"}, kind.Steps(op))
}
