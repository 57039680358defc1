package test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/project/lock"
	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/schema"
)

const (
	goldenPass = "r_2026_12_25_b17a1e74183e"
	goldenFail = "r_2026_12_25_107a32356899"
)

// golden returns a project with the evidence of the first release, and no system.
func golden(t *testing.T) *project {
	t.Helper()
	p := newProject(t)
	runs := p.path(".prothesis/runs")
	require.NoError(t, os.CopyFS(runs, os.DirFS(filepath.Join(testenv.Root(), "testdata", "golden"))))
	require.NoError(t, os.Rename(filepath.Join(runs, "thesis.yaml"), p.path("thesis.yaml")))
	require.NoError(t, os.Rename(filepath.Join(runs, "lock"), p.path(lock.Path)))
	assert.Contains(t, p.thesis(2, "runs", "verify").stdout.String(), goldenFail+": its folder is missing")
	p.thesis(0, "runs", "import", filepath.Join(runs, goldenFail+".tar.zst"))
	return p
}

func TestTheFirstEvidenceStillProvesWhatItDid(t *testing.T) {
	t.Parallel()
	p := golden(t)
	out := p.thesis(0, "runs", "verify", "--rejudge").stdout.String()
	assert.Contains(t, out, "2 of 2 runs verified")
	assert.Contains(t, out, "2 worlds judged again with the same findings")
	assert.Contains(t, p.thesis(0, "runs", "show", goldenFail).stdout.String(), "A read on key k1 returned 15, which had been replaced.")
	assert.Contains(t, p.thesis(0, "runs", "stats").stdout.String(), "linearizable-kv/stale-read: 1 of 1 (95% interval 2.5% to 100%)")
	assert.Contains(t, p.thesis(0, "diagnose").stdout.String(), "examined 2 runs with 2 worlds")
	assert.Regexp(t, "trash +"+goldenPass+".*\nkeep +"+goldenFail+" +the last witness", p.thesis(0, "prune", "--keep", "0").stdout.String())
}

func TestTheFirstLockStillMeansWhatItDid(t *testing.T) {
	t.Parallel()
	p := golden(t)
	l, raw, err := lock.Read(p.dir)
	require.NoError(t, err)
	again, err := lock.Encode(l)
	require.NoError(t, err)
	assert.Equal(t, string(raw), string(again))
	b := p.bundle(goldenPass)
	l.Reason = ""
	digest, err := (&lock.Snapshot{Lock: l}).Digest()
	require.NoError(t, err)
	assert.Equal(t, b.Run.Lock, digest)

	// Only the oracle's binary may have moved since.
	var relock struct{ Moved []string }
	require.NoError(t, json.Unmarshal([]byte(p.thesis(0, "oracles", "lock", "--reason", "none", "--dry-run", "--json").stdout.String()), &relock))
	for _, moved := range relock.Moved {
		assert.True(t, strings.HasPrefix(moved, lock.OracleName+":"), moved)
	}
	plan, err := b.Plan("world-0001")
	require.NoError(t, err)
	encoded, err := schema.Canonical(plan)
	require.NoError(t, err)
	assert.Equal(t, b.Verdict.Worlds[0].World, schema.Sum(encoded), "reading and writing a stored world renames it")
}

func TestRejudgingNoticesAnotherFinding(t *testing.T) {
	t.Parallel()
	p := golden(t)
	blind := p.withOracle(`echo '{"status":"ok"}'`)
	blind.thesis(0, "runs", "verify")
	out := blind.thesis(2, "runs", "verify", "--rejudge").stdout.String()
	assert.Contains(t, out, goldenFail+"/world-0001: it was FAIL by linearizable-kv/stale-read, and is now INCONCLUSIVE")
	assert.Contains(t, out, "linearizable-kv said violation, and now says ok")
	assert.Contains(t, out, goldenPass+"/world-0001: it was PASS, and is now INCONCLUSIVE")

	p.thesis(0, "prune", "--keep", "0", "--slim")
	assert.Contains(t, p.thesis(2, "runs", "verify", "--rejudge").stdout.String(), "evidence.removed: "+goldenPass)
}
