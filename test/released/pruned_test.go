package released

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

// What testdata/golden/pruned holds. The logs and history of the slim run are in the trash.
const (
	trashedRun = "r_2026_12_29_27b5d31a2df4"
	slimRun    = "r_2026_12_29_902697fa6e8a"
	pinnedRun  = "r_2026_12_29_e89548f0f755"
	regression = "stale-read-4a540d5d6743.thesis"
	trash      = ".prothesis/runs/.trash/"
)

func golden(name string) string { return filepath.Join(testenv.Root(), "testdata", "golden", name) }

// places says where each run is, and whether it is pinned.
func places(p *harness.Project) map[string]string {
	var list struct {
		Runs []struct {
			Run, Place string
			Pinned     bool
		}
	}
	p.Thesis(0, "runs", "list", "--all", "--json").Decode(&list)
	all := map[string]string{}
	for _, r := range list.Runs {
		if all[r.Run] = r.Place; r.Pinned {
			all[r.Run] += ", pinned"
		}
	}
	return all
}

func TestTheFirstTrashIsStillRestoredWhole(t *testing.T) {
	t.Parallel()
	p := copyOf(t, golden("pruned"))
	assert.Equal(t, map[string]string{trashedRun: "trashed", slimRun: "stored", pinnedRun: "stored, pinned"}, places(p))
	assert.Regexp(t, `2 of 2 runs verified .* 5 more were removed`, p.Thesis(0, "runs", "verify").Out.String())
	assert.Contains(t, p.Thesis(2, "runs", "verify", "--rejudge").Out.String(), "evidence.removed: "+slimRun)

	p.Thesis(0, "restore", trashedRun, slimRun)
	assert.Equal(t, "stored", places(p)[trashedRun])
	out := p.Thesis(0, "runs", "verify", "--rejudge").Out.String()
	assert.Contains(t, out, "3 of 3 runs verified")
	assert.NotContains(t, out, "removed")
	assert.Contains(t, out, "3 worlds judged again with the same findings")
}

func TestDamageInTheFirstTrashIsNoticed(t *testing.T) {
	t.Parallel()
	p := copyOf(t, golden("pruned"))
	p.Edit(trash+trashedRun+"/world-0001/world.thesis", `"clients":6`, `"clients":7`)
	p.Thesis(0, "restore", trashedRun)
	assert.Contains(t, p.Thesis(2, "runs", "verify", trashedRun).Out.String(), "world.thesis")
	p.Write(trash+slimRun+".slim/world-0001/history.jsonl.zst", "")
	assert.Contains(t, p.Thesis(2, "restore", slimRun).Err.String(), "no longer whole in the trash")
}

func TestTheFirstTrashIsStillSwept(t *testing.T) {
	t.Parallel()
	p := copyOf(t, golden("pruned"))
	assert.Regexp(t, "delete +"+trashedRun+" .*\ndelete +"+slimRun+`\.slim `, p.Thesis(0, "sweep").Out.String())
	left, err := os.ReadDir(p.Path(trash))
	require.NoError(t, err)
	assert.Empty(t, left)
	assert.Equal(t, map[string]string{trashedRun: "swept", slimRun: "stored", pinnedRun: "stored, pinned"}, places(p))
	assert.Contains(t, p.Thesis(0, "runs", "verify").Out.String(), "2 of 2 runs verified")
	assert.Contains(t, p.Thesis(0, "runs", "stats").Out.String(), "in all: 3 trials")
}

func TestTheFirstPinsStillKeepTheirRuns(t *testing.T) {
	t.Parallel()
	p := copyOf(t, golden("pruned"))
	out := p.Thesis(0, "prune", "--keep", "0").Out.String()
	assert.Regexp(t, "keep +"+pinnedRun+" +pinned: a pass to compare with", out)
	want := map[string]string{trashedRun: "trashed", slimRun: "trashed", pinnedRun: "stored, pinned"}
	assert.Equal(t, want, places(p))

	p.Thesis(0, "runs", "unpin", pinnedRun)
	p.Thesis(0, "prune", "--keep", "0")
	assert.Equal(t, "trashed", places(p)[pinnedRun], "only the pin kept it")
}

func TestTheFirstRegressionStillOpens(t *testing.T) {
	t.Parallel()
	const file = ".prothesis/regressions/" + regression
	p := copyOf(t, golden("pruned"))
	now, moved := relock(p)
	assert.Empty(t, moved)
	require.Contains(t, now.Regressions, regression)
	assert.Contains(t, p.Read(".prothesis/lock"), now.Regressions[regression].String())

	p.Lock()
	out := p.Thesis(0, "regress", "--dry-run", "--backend", "docker").Out.String()
	assert.Contains(t, out, regression+"  linearizable-kv/stale-read  8 trials")
	var stored struct{ World any }
	require.NoError(t, schema.Decode([]byte(p.Read(file)), schema.RegressionSchema, &stored))
	planned := p.PlannedDigests("replay", file, "-n", "1", "--backend", "docker")
	assert.Equal(t, schema.Sum([]byte(canonical(t, stored.World))), planned["world-0001"], "it is replayed whole")

	p.Edit(file, `"clients": 6`, `"clients": 7`)
	assert.Contains(t, p.Thesis(5, "regress", "--dry-run", "--backend", "docker").Err.String(), "was edited")
	require.NoError(t, os.Remove(p.Path(file)))
	assert.Contains(t, p.Thesis(4, "regress", "--dry-run", "--backend", "docker").Err.String(), regression)
}
