package drivers

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"sync/atomic"

	"github.com/thesis/thesis/internal/agent/fabric"
	"github.com/thesis/thesis/internal/agent/part"
	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// firstAddress is in system.ClientNet, above those of the clients.
var firstAddress = netip.MustParseAddr("198.18.128.1")

// projectHosts are where the commands from the project run. Each run that is under way has a network namespace to
// itself, so that two of them can listen on the same port.
type projectHosts struct {
	commands []*projectCommand
	unseen   *unseen
}

type projectCommand struct {
	name    string
	service system.Service
	// idle has room for a host for each parallel run.
	idle      chan backend.ClientHost
	succeeded atomic.Bool
}

// takeProjectHosts removes the commands' stand-ins from a system, and keeps what other parts have added to them.
func takeProjectHosts(spec *wire.Spec, rec *wire.Recorder) (*projectHosts, error) {
	p := &projectHosts{unseen: &unseen{
		placeholders: spec.Client.Placeholders, partial: spec.Client.Partial,
		record: func(e oracle.Event) { rec.Event(e) },
	}}
	all := slices.Concat(spec.World.Workload.Setup, spec.World.Workload.Drivers)
	for _, seen := range spec.Client.Commands {
		svc, found := spec.TakeService(seen.StandIn)
		if !found {
			return nil, fmt.Errorf("the command %q has no stand-in", seen.Name)
		}
		at := slices.IndexFunc(all, func(c schema.Command) bool { return c.Name == seen.Name })
		if at < 0 {
			continue
		}
		svc.Program, svc.Entrypoint = seen.Program, slices.Concat([]string{seen.Program}, all[at].Run[1:])
		svc.Hostname, svc.WorkingDir, svc.Init = seen.StandIn, seen.Dir, true
		svc.Env, svc.Mounts = system.WithEnv(seen.Env, svc.Env...), slices.Concat(seen.Mounts, svc.Mounts)
		svc.Addresses = []system.Address{{Prefix: system.EveryNetwork}}
		idle := make(chan backend.ClientHost, max(all[at].Parallel, 1))
		p.commands = append(p.commands, &projectCommand{name: seen.Name, service: svc, idle: idle})
	}
	return p, nil
}

func (p *projectHosts) attach(ctx context.Context, w part.World) error {
	address, number := firstAddress, 0
	for _, c := range p.commands {
		hosts, err := w.Backend.(backend.ClientRunner).ClientHosts(ctx, c.service, cap(c.idle))
		if err != nil {
			return fmt.Errorf("making room for the command %q: %w", c.name, err)
		}
		for _, host := range hosts {
			err := w.Fabric.Plug(host.Netns(), fabric.Host{
				Name: fmt.Sprint("client:driver", number), Driver: true, Everywhere: true,
				Addresses: []netip.Prefix{netip.PrefixFrom(address, system.ClientNet.Bits())},
			})
			if err != nil {
				return err
			}
			if number == 0 {
				// All of them share that folder.
				p.unseen.watch(host.WorkingDir())
			}
			address, number = address.Next(), number+1
			c.idle <- host
		}
	}
	return nil
}

// exec runs a command once. An error means that it could not be started, was ended by ctx, or lacked a file.
func (p *projectHosts) exec(ctx context.Context, c schema.Command, command backend.Command) (backend.Exit, error) {
	at := slices.IndexFunc(p.commands, func(own *projectCommand) bool { return own.name == c.Name })
	if at < 0 {
		return backend.Exit{}, fmt.Errorf("the project has no command %q", c.Name)
	}
	own := p.commands[at]
	var host backend.ClientHost
	select {
	case host = <-own.idle:
		defer func() { own.idle <- host }()
	case <-ctx.Done():
		return backend.Exit{}, ctx.Err()
	}
	complaints := &complaints{}
	output := io.MultiWriter(complaints, command.Stdout)
	exit, err := host.Run(ctx, withoutTestCache(command.Env, own.service.Env), nil, output, output)
	switch err = cmp.Or(ctx.Err(), err, p.unseen.lack()); {
	case err == nil && exit == backend.Exit{}:
		own.succeeded.Store(true)
	case err == nil && !own.succeeded.Load():
		// A module that is missing is missing every time.
		err = unbuilt(c.Name, complaints.matching(noModule))
	}
	return exit, err
}
