package docker

import (
	"strings"
	"testing"

	"github.com/thesis/thesis/test/harness"
)

func TestANetworkFaultFallsOnAllThatShareTheNetworkOnDocker(t *testing.T) {
	t.Parallel()
	p := harness.WithSidecars(t).OnDocker()
	p.Write("compose.yaml", strings.ReplaceAll(p.Read("compose.yaml"), "IMAGE", p.PackImage(harness.SidecarPrograms...)))
	p.Lock()
	harness.RequireANetworkFaultFallsOnSidecars(t, p, "docker")
}
