package diagnose

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/project/lock"
	"github.com/thesis/thesis/internal/shard"
	"github.com/thesis/thesis/internal/shard/shardtest"
	"github.com/thesis/thesis/pkg/schema"
)

func TestWhatAMergeCopiedIsListedOnce(t *testing.T) {
	c := corpus.Open(t.TempDir())
	req := shard.Request{Lock: &schema.Lock{Programs: map[string]map[string]schema.Program{lock.OracleName: {lock.Platform: {}}}}}
	shards, err := shardtest.Shards(*req.Lock, 3, 3)
	require.NoError(t, err)
	shards[0].Reasons, shards[0].Worlds[0].Verdict = nil, schema.Inconclusive
	shards[0].Worlds[0].Reasons = []schema.Reason{schema.FloorOps.Reason("few")}
	shards[1].Reasons, shards[1].Worlds = []schema.Reason{schema.RunBudget.Reason("late")}, nil
	for _, s := range shards[:2] {
		id, err := s.Seal(c)
		require.NoError(t, err)
		b, err := c.Bundle(id)
		require.NoError(t, err)
		req.Add(b)
	}
	merged := func() string {
		plan, err := shard.Decide(req)
		require.NoError(t, err)
		_, err = plan.Seal(t.Context(), c)
		require.NoError(t, err)
		return plan.RunVerdict.Run
	}
	listed := func(names ...string) (lines []string) {
		r, err := Run(t.Context(), c, nil, names, corpus.Thorough)
		require.NoError(t, err)
		require.Equal(t, 1, r.Worlds)
		for _, o := range r.Outcomes {
			lines = append(lines, o.Name()+" "+string(o.Reason.Code))
		}
		return lines
	}
	unsure, late, first, second := req.Shards[0].ID, req.Shards[1].ID, merged(), merged()
	require.Equal(t, []string{unsure + "/world-0001 floor.ops", late + " run.budget", first + " merge.missing", second + " merge.missing"}, listed())
	require.Equal(t, []string{first + "/world-0001 floor.ops", first + " run.budget", first + " merge.missing"}, listed(first))
	require.NotContains(t, listed(first, second), second+"/world-0001 floor.ops")

	require.NoError(t, os.Remove(filepath.Join(c.Dir(), unsure, schema.VerdictFile)))
	require.Contains(t, listed(), first+"/world-0001 floor.ops", "the shard can no longer tell of it")
}
