package harness

import (
	"path/filepath"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/testenv/dockertest"
)

// OnDocker returns the project with the tests' shared engine within reach.
func (p *Project) OnDocker() *Project { return p.With("DOCKER_HOST=" + testenv.NeedDocker(p.T)) }

// PackImage makes an image of programs in the shared engine, under a name of the project's own.
func (p *Project) PackImage(programs ...string) string {
	name := filepath.Base(p.Dir) + ".invalid/image"
	dockertest.Pack(p.T, dockertest.Connect(p.T, testenv.NeedDocker(p.T)), name, programs...)
	return name
}
