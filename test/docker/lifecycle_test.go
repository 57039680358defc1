package docker

import (
	"testing"

	"github.com/thesis/thesis/test/harness"
)

func TestRestartPoliciesHooksAndAnImagesStopSignalOnDocker(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t).OnDocker()
	image := p.PackImage("sh", "sleep", "cat", "id", "redis-server", "redis-cli")
	p.WithLifecycle(image).Write("web/Dockerfile", "FROM "+image+"\nSTOPSIGNAL SIGUSR1\n")
	p.Edit("compose.yaml", "  web:\n    image: "+image, "  web:\n    build: web")
	p.Edit("compose.yaml", "    stop_signal: USR1\n", "")
	harness.RequireLifecycleIsHonoured(t, p, "docker")
}
