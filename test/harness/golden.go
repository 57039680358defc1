package harness

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/project/lock"
	"github.com/thesis/thesis/internal/testenv"
)

const (
	GoldenPass = "r_2026_12_25_b17a1e74183e"
	GoldenFail = "r_2026_12_25_107a32356899"
)

// Golden returns a project with the evidence of the first release, and no system.
func Golden(t *testing.T) *Project {
	t.Helper()
	p := NewProject(t)
	runs := p.Path(".prothesis/runs")
	require.NoError(t, os.CopyFS(runs, os.DirFS(filepath.Join(testenv.Root(), "testdata", "golden"))))
	require.NoError(t, os.Rename(filepath.Join(runs, "thesis.yaml"), p.Path("thesis.yaml")))
	require.NoError(t, os.Rename(filepath.Join(runs, "lock"), p.Path(lock.Path)))
	assert.Contains(t, p.Thesis(2, "runs", "verify").Out.String(), GoldenFail+": its folder is missing")
	p.Thesis(0, "runs", "import", filepath.Join(runs, GoldenFail+".tar.zst"))
	return p
}
