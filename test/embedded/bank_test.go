package embedded

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/test/harness"
)

func bankWith(t *testing.T, bug string) *harness.Project {
	t.Helper()
	testenv.NeedWorlds(t)
	p := harness.NewProject(t)
	require.NoError(t, os.CopyFS(p.Dir, os.DirFS(filepath.Join("testdata", "bank"))))
	p.Edit("compose.yaml", "BUG: none", "BUG: "+bug)
	p.Lock()
	return p
}

func TestABankWithAStaleReplicaAndUnknownTransfersPasses(t *testing.T) {
	t.Parallel()
	bankWith(t, "none").Run(0, "--backend", "embedded")
}

func TestABankThatPaysInTwoStepsShowsAWrongTotal(t *testing.T) {
	t.Parallel()
	violations := bankWith(t, "torn").Run(1, "--backend", "embedded").Worlds[0].Violations
	require.Len(t, violations, 1)
	require.Equal(t, "bank/wrong-total", violations[0].String())
}
