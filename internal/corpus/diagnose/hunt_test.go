package diagnose

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/pkg/schema"
)

func sealBy(t *testing.T, c *corpus.Corpus, command string, why schema.Code) {
	t.Helper()
	l, err := c.Begin(t.Context(), schema.Run{Command: command, Profile: "default"})
	require.NoError(t, err)
	_, _, err = l.Seal(schema.RunVerdict{Profile: "default", Reasons: []schema.Reason{why.Reason("so it went")}})
	require.NoError(t, err)
}

func TestAcceptingAHuntsOutcomeExcusesNoRun(t *testing.T) {
	c := corpus.Open(t.TempDir())
	sealBy(t, c, "bisect", schema.WorldNotReady)
	entry := diagnose(t, c, "").Unattributed[0].Entry
	require.NoError(t, diagnose(t, c, entry).Err())
	sealBy(t, c, "run", schema.WorldNotReady)
	r := diagnose(t, c, entry)
	require.Error(t, r.Err())
	require.Equal(t, Match{Code: schema.WorldNotReady, Profile: "default"}, r.Unattributed[0].Signature)
	require.Equal(t, 1, diagnose(t, c, known("p", "code: world.not_ready, command: run")).Known[0].Outcomes)
}

func TestAReplayThatCouldNotPassWasAskedFor(t *testing.T) {
	c := corpus.Open(t.TempDir())
	sealBy(t, c, "replay", schema.ReplayTooFew)
	sealBy(t, c, "replay", schema.ReplayNoRate)
	require.NoError(t, diagnose(t, c, "").Err())
}
