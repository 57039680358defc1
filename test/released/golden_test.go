package released

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/project/lock"
	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

func TestTheFirstEvidenceStillProvesWhatItDid(t *testing.T) {
	t.Parallel()
	p := harness.Golden(t)
	out := p.Thesis(0, "runs", "verify", "--rejudge").Out.String()
	assert.Contains(t, out, "2 of 2 runs verified")
	assert.Contains(t, out, "2 worlds judged again with the same findings")
	out = p.Thesis(0, "runs", "show", harness.GoldenFail).Out.String()
	assert.Contains(t, out, "A read on key k1 returned 15, which had been replaced.")
	out = p.Thesis(0, "runs", "stats").Out.String()
	assert.Contains(t, out, "linearizable-kv/stale-read: 1 of 1 (95% interval 2.5% to 100%)")
	assert.Contains(t, p.Thesis(0, "diagnose").Out.String(), "examined 2 runs with 2 worlds")
	out = p.Thesis(0, "prune", "--keep", "0").Out.String()
	assert.Regexp(t, "trash +"+harness.GoldenPass+".*\nkeep +"+harness.GoldenFail+" +the last witness", out)
}

func TestTheFirstLockStillMeansWhatItDid(t *testing.T) {
	t.Parallel()
	p := harness.Golden(t)
	l, raw, err := lock.Read(p.Dir)
	require.NoError(t, err)
	again, err := lock.Encode(l)
	require.NoError(t, err)
	assert.Equal(t, string(raw), string(again))
	b := p.Bundle(harness.GoldenPass)
	l.Reason = ""
	digest, err := (&lock.Snapshot{Lock: l}).Digest()
	require.NoError(t, err)
	assert.Equal(t, b.Run.Lock, digest)

	_, moved := relock(p)
	assert.Empty(t, moved)
	plan, err := b.Plan("world-0001")
	require.NoError(t, err)
	encoded, err := schema.Canonical(plan)
	require.NoError(t, err)
	assert.Equal(t, b.Verdict.Worlds[0].World, schema.Sum(encoded), "reading and writing a stored world renames it")
}

func TestRejudgingNoticesAnotherFinding(t *testing.T) {
	t.Parallel()
	p := harness.Golden(t)
	blind := p.WithOracle(`echo '{"status":"ok"}'`)
	blind.Thesis(0, "runs", "verify")
	out := blind.Thesis(2, "runs", "verify", "--rejudge").Out.String()
	assert.Contains(t, out,
		harness.GoldenFail+"/world-0001: it was FAIL by linearizable-kv/stale-read, and is now INCONCLUSIVE")
	assert.Contains(t, out, "linearizable-kv said violation, and now says ok")
	assert.Contains(t, out, harness.GoldenPass+"/world-0001: it was PASS, and is now INCONCLUSIVE")

	p.Thesis(0, "prune", "--keep", "0", "--slim")
	out = p.Thesis(2, "runs", "verify", "--rejudge").Out.String()
	assert.Contains(t, out, "evidence.removed: "+harness.GoldenPass)
}
