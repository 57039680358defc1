package agent

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/thesis/thesis/internal/agent/load"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/child/netns"
	"github.com/thesis/thesis/internal/system"
)

// plugClients gives the clients their addresses: in this process's network or,
// if they are runs of a program, each in a client host of its own.
func (w *world) plugClients(ctx context.Context, program *system.Service) ([]backend.ClientHost, error) {
	addresses := load.Hosts(w.World)
	if program == nil {
		own, err := netns.Current()
		if err != nil {
			return nil, err
		}
		defer own.Close()
		return nil, w.fabric.Plug(own, addresses...)
	}
	hosts, err := w.backend.(backend.ClientRunner).ClientHosts(ctx, *program, len(addresses))
	if err != nil {
		return nil, fmt.Errorf("making room for the client: %w", err)
	}
	var plugging errgroup.Group
	for i, host := range hosts {
		plugging.Go(func() error { return w.fabric.Plug(host.Netns(), addresses[i]) })
	}
	return hosts, plugging.Wait()
}
