package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/hunt"
	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/pkg/schema"
)

func ranOn(system byte, verdict schema.Verdict, worlds ...schema.Outcome) schema.RunVerdict {
	v := schema.RunVerdict{Verdict: verdict, Worlds: worlds}
	v.System.Digest[0] = system
	return v
}

func TestBisectSaysWhatItsConfidenceLeavesOut(t *testing.T) {
	passed := schema.Outcome{Verdict: schema.Pass}
	unjudged := schema.Outcome{Reasons: []schema.Reason{schema.FloorOps.Reason("few")}}
	b := bisection{sealed: map[string]schema.RunVerdict{
		"bad":      ranOn(1, schema.Fail),
		"clean":    ranOn(2, schema.Pass, passed),
		"unjudged": ranOn(2, schema.Inconclusive, passed, unjudged),
		"same":     ranOn(1, schema.Pass, passed),
	}}
	assert.Empty(t, b.doubts("clean", "bad"))
	for good, want := range map[string]string{"unjudged": "1 of 2 worlds could not be judged (floor.ops)", "same": "the same digest"} {
		doubts := b.doubts(good, "bad")
		require.Len(t, doubts, 1)
		assert.Contains(t, doubts[0], want)
	}
}

func TestAPassOfTheSystemThatFailedIsDoubted(t *testing.T) {
	var stored hunt.Stored
	stored.System.Digest[0] = 1
	doubt := func(v schema.RunVerdict) string { return describeReplay(stored, &run.Sealed{RunVerdict: v}).Doubt }
	assert.NotEmpty(t, doubt(ranOn(1, schema.Pass)))
	assert.Empty(t, doubt(ranOn(2, schema.Pass)))
	assert.Empty(t, doubt(ranOn(1, schema.Fail)))
}
