package hunt

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/internal/shard"
	"github.com/thesis/thesis/pkg/schema"
)

func ranOn(system byte, verdict schema.Verdict, worlds ...schema.Outcome) schema.RunVerdict {
	v := schema.RunVerdict{Verdict: verdict, Worlds: worlds}
	v.System.Digest[0] = system
	return v
}

func ended(v schema.RunVerdict) shard.Ended { return shard.Ended{Sealed: &run.Sealed{RunVerdict: v}} }

func TestBisectSaysWhatItsConfidenceLeavesOut(t *testing.T) {
	passed := schema.Outcome{Verdict: schema.Pass}
	unjudged := schema.Outcome{Reasons: []schema.Reason{schema.FloorOps.Reason("few")}}
	sealed := map[string]schema.RunVerdict{
		"bad":      ranOn(1, schema.Fail),
		"clean":    ranOn(2, schema.Pass, passed),
		"unjudged": ranOn(2, schema.Inconclusive, passed, unjudged),
		"same":     ranOn(1, schema.Pass, passed),
	}
	assert.Empty(t, doubts(sealed["clean"], sealed["bad"]))
	for good, want := range map[string]string{
		"unjudged": "1 of 2 worlds could not be judged (floor.ops)", "same": "the same digest",
	} {
		all := doubts(sealed[good], sealed["bad"])
		require.Len(t, all, 1)
		assert.Contains(t, all[0], want)
	}
}

func TestAPassOfTheSystemThatFailedIsDoubted(t *testing.T) {
	var stored Stored
	stored.System.Digest[0] = 1
	doubt := func(v schema.RunVerdict) string { return stored.describeReplay(ended(v)).Doubt }
	assert.NotEmpty(t, doubt(ranOn(1, schema.Pass)))
	assert.Empty(t, doubt(ranOn(2, schema.Pass)))
	assert.Empty(t, doubt(ranOn(1, schema.Fail)))
}
