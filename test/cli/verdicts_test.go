package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/test/harness"
)

// It asks only for namespaces, and so gives the quick tier its PASS and its FAIL on real worlds.
func TestACorrectSystemPassesAndAPlantedBugFails(t *testing.T) {
	t.Parallel()
	testenv.NeedNamespaces(t)
	p := harness.NewProject(t)
	require.NoError(t, harness.CopyFixture(p.Dir))
	p.Lock()
	assert.Len(t, p.Run(0, "--parallel", "3").Worlds, 3)
	v := p.With("KV_BUG=stale-lease").Run(1, "--worlds", "1")
	assert.Equal(t, "linearizable-kv/stale-read", v.Worlds[0].Violations[0].String())
}
