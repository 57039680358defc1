package shard

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/pkg/schema"
)

func TestADamagedOrMissingArchiveHidesNoFailAndAPlanImportsNothing(t *testing.T) {
	t.Parallel()
	b, dir := newBench(t), t.TempDir()
	write := func(name string, data []byte) string {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o644))
		return filepath.Join(dir, name)
	}
	write("thesis.yaml", []byte("{version: 1, nodes: [a], client: {type: etcd, port: 1}, "+
		"profiles: {default: {faults: []}}}"))
	bundle, err := b.c.Bundle(b.seal(0, fails))
	require.NoError(t, err)
	var archive bytes.Buffer
	require.NoError(t, bundle.Export(&archive))
	failed, cut := write("0.tar.zst", archive.Bytes()), write("1.tar.zst", archive.Bytes()[:archive.Len()/2])
	args := []string{cut, filepath.Join(dir, "absent.tar.zst"), failed, failed}

	c := corpus.Open(dir)
	m := Merger{Dir: dir, Unlocked: true, Limit: corpus.DefaultImportLimit, Note: func(string) {}}
	m.Import = func(ctx context.Context, file string, limit corpus.Size) (string, corpus.ImportResult, error) {
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		return c.Import(ctx, bytes.NewReader(data), limit, m.Note)
	}
	want := []schema.Code{schema.EvidenceDamaged, schema.MergeMissing, schema.RunNarrowed}
	codes := func(reasons []schema.Reason) (all []schema.Code) {
		for _, why := range reasons {
			all = append(all, why.Code)
		}
		return all
	}

	plan, err := m.Plan(t.Context(), args)
	require.NoError(t, err)
	require.Equal(t, schema.Fail, plan.WouldBe)
	require.ElementsMatch(t, want, codes(plan.Reasons))
	require.NoDirExists(t, filepath.Join(c.Dir(), bundle.ID))

	merged, err := m.Merge(t.Context(), args)
	require.NoError(t, err)
	require.NoError(t, merged.SealErr)
	require.Equal(t, schema.Fail, merged.Verdict)
	require.ElementsMatch(t, want, codes(merged.Reasons))
	require.DirExists(t, filepath.Join(c.Dir(), bundle.ID))
}
