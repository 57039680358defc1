package embedded

import (
	"testing"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/test/harness"
)

func TestANetworkFaultFallsOnAllThatShareTheNetwork(t *testing.T) {
	t.Parallel()
	p := harness.WithSidecars(t)
	p.Lock()
	harness.RequireANetworkFaultFallsOnSidecars(t, p.AsOrdinaryUser(), "embedded")
}

func TestADiskFaultSparesThoseThatShareTheNetwork(t *testing.T) {
	t.Parallel()
	testenv.NeedFUSE(t)
	p := harness.WithSidecars(t)
	p.Lock()
	p.Run(0, "--backend", "embedded", "--profile", "disk")
}
