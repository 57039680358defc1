package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

func TestASearchIsListedAndCountedAsOne(t *testing.T) {
	t.Parallel()
	p := harness.WithProfile(t, harness.Quick)
	c := corpus.Open(p.Dir)
	live, err := c.Begin(t.Context(), schema.Run{Command: "search", Profile: "default"})
	require.NoError(t, err)
	v := schema.RunVerdict{Verdict: schema.Fail}
	for i, verdict := range []schema.Verdict{schema.Pass, schema.Pass, schema.Fail} {
		v.Worlds = append(v.Worlds,
			schema.Outcome{Name: schema.WorldDir(i + 1), World: schema.Sum([]byte{byte(i)}), Verdict: verdict})
	}
	_, _, err = live.Seal(v)
	require.NoError(t, err)
	assert.Contains(t, p.Thesis(0, "runs", "list").Out.String(), "by search")
	stats := p.Thesis(0, "runs", "stats").Out.String()
	assert.Contains(t, stats, "2 plans outside any profile ran once and passed")
	assert.Contains(t, stats, "trials that failed: 1 of 1")
	assert.NotContains(t, stats, "cannot be read")

	require.NoError(t, os.WriteFile(filepath.Join(c.Dir(), "journal.jsonl"), []byte(`{"event":"sea`), 0o644))
	assert.Contains(t, p.Thesis(0, "runs", "stats").Out.String(), "1 line of the journal cannot be read")
}
