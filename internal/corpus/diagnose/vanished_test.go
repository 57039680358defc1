package diagnose

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/pkg/schema"
)

func TestARunOfWhichOnlyItsStartIsLeft(t *testing.T) {
	c := corpus.Open(t.TempDir())
	pass := schema.RunVerdict{Verdict: schema.Pass, Worlds: []schema.Outcome{world(schema.Pass)}}
	seal(t, c, pass)
	gone := seal(t, c, pass)
	live, err := c.Begin(t.Context(), schema.Run{})
	require.NoError(t, err)
	journal := filepath.Join(c.Dir(), "journal.jsonl")
	rows, err := os.ReadFile(journal)
	require.NoError(t, err)
	put(t, journal, strings.Replace(string(rows), `"`+gone, "torn", 1))
	require.NoError(t, diagnose(t, c, "").Err(), "a bundle speaks for itself, and a live run is no outcome")

	require.NoError(t, os.RemoveAll(filepath.Join(c.Dir(), gone)))
	r := diagnose(t, c, "")
	require.Error(t, r.Err())
	require.Len(t, r.Outcomes, 1)
	require.Equal(t, schema.EvidenceDamaged, r.Outcomes[0].Reason.Code)

	o, err := c.Own(t.Context(), func(string) {})
	require.NoError(t, err)
	defer o.Release()
	plan, err := o.PlanSweep(t.Context())
	require.NoError(t, err)
	require.Equal(t, []string{r.Outcomes[0].Run}, plan.Forget)
	require.NoError(t, o.Sweep(t.Context(), plan))
	_, _, err = live.Seal(pass)
	require.NoError(t, err)
	require.NoError(t, diagnose(t, c, "").Err())
}
