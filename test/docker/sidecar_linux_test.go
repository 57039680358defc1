package docker

import (
	"strings"
	"testing"

	"github.com/thesis/thesis/test/harness"
)

func TestANetworkFaultFallsOnAllThatShareTheNetworkOnDocker(t *testing.T) {
	t.Parallel()
	p := harness.WithSidecars(t).OnDocker()
	image := p.PackImage(harness.SidecarPrograms...)
	p.Write("compose.yaml", strings.ReplaceAll(p.Read("compose.yaml"), "IMAGE", image))
	p.Lock()
	harness.RequireANetworkFaultFallsOnSidecars(t, p, "docker")
}
