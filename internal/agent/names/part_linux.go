package names

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/thesis/thesis/internal/agent/part"
	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/backend"
)

// serving is the part that serves the services and the commands from the project. It must be ready before the first
// of those commands runs.
type serving struct {
	part.Idle
	spec   *wire.Spec
	world  part.World
	server *Server
}

// New implements part.New.
func New(spec *wire.Spec, _ *backend.Hooks, _ *wire.Recorder) (part.Part, error) {
	return &serving{spec: spec}, nil
}

func (p *serving) Attach(_ context.Context, w part.World) error {
	p.world, p.server = w, NewServer(&p.spec.System, p.spec.World.Seed, w.Abort)
	var starting errgroup.Group
	for _, m := range w.Cluster.Members {
		if m.Spec.NetworkOf == "" {
			starting.Go(func() error { return p.server.Serve(m.Service.Netns(), m.Spec) })
		}
	}
	return starting.Wait()
}

func (p *serving) AwaitReady(context.Context) error {
	var starting errgroup.Group
	for _, name := range p.world.Fabric.Drivers() {
		starting.Go(func() error { return p.server.ServeClient(p.world.Fabric.Netns(name), name) })
	}
	return starting.Wait()
}

// Collect closes the server only now, since a service may look a name up until it has ended.
func (p *serving) Collect() error {
	if p.server != nil {
		p.server.Close()
	}
	return nil
}
