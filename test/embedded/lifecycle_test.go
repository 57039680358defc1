package embedded

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/test/harness"
)

func TestRestartPoliciesHooksAndStopSignals(t *testing.T) {
	t.Parallel()
	testenv.NeedWorlds(t)
	p := harness.NewProject(t).WithLifecycle("none")
	v := harness.RequireLifecycleIsHonoured(t, p, "embedded")
	p.Thesis(0, "runs", "verify", "--rejudge", v.Run)
}

func TestANodeThatExitsUnderAFaultIsToldOfMayExit(t *testing.T) {
	t.Parallel()
	testenv.NeedWorlds(t)
	p := harness.NewProject(t).WithLifecycle("none")
	p.Edit("thesis.yaml", "workload:", "nodes: [worker]\nworkload:")
	p.Lock()
	w := p.Run(1, "--backend", "embedded").Worlds[0]
	require.Equal(t, "no-crash/crash", w.Violations[0].String())
	assert.Contains(t, w.Violations[0].Message, "`x-thesis: {may_exit: true}`")
	assert.Contains(t, w.Reasons[0].Hint, "`x-thesis: {may_exit: true}`")
}
