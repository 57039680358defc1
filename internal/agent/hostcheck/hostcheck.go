// Package hostcheck finds out what a host can do by doing it, in an agent, just as a world would.
package hostcheck

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/fault"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// Check is the test of one ability.
type Check struct {
	Name string
	// Proves says what a host that passes has done.
	Proves string
	// facility is the one that it tries. Every world needs the checks that have none.
	facility *fault.Facility
	// fix goes before namespacesFix, unless the error is a schema.Reason.
	fix string
	try func(context.Context, Opener) error
}

// Opener opens the agent's backend.
type Opener func(context.Context, system.System, backend.Hooks) (backend.Backend, error)

const namespacesFix = "use Linux 5.12 or later; in a container, make it privileged; or use the other backend"

// Service names the check that starts a service. The others fail if it does.
const Service = "service"

// All lists the checks that every world needs, and then one for each facility that some kind of fault does.
var All = func() []Check {
	all := []Check{
		{Name: Service, Proves: "started a service and saw it exit", try: serviceFor("")},
		{
			Name: "fabric", Proves: "switched a packet, then dropped one", try: packets,
			fix: "run `modprobe -a veth af_packet` as root; ",
		},
	}
	for _, k := range fault.Kinds {
		if f := k.Needs; f != nil && f.Name != "" && !slices.ContainsFunc(all, func(c Check) bool { return c.facility == f }) {
			all = append(all, Check{Name: f.Name, Proves: f.Proves, facility: f, try: serviceFor(k.Name)})
		}
	}
	return all
}()

// For names the checks that a world with these kinds of fault needs.
func For(kinds ...string) (names []string) {
	for _, c := range All {
		needs := func(kind string) bool { return fault.Needs(kind) == c.facility }
		if c.facility == nil || slices.ContainsFunc(kinds, needs) {
			names = append(names, c.Name)
		}
	}
	return names
}

// Run makes the named checks, and returns why each one that failed did.
func Run(ctx context.Context, names []string, open Opener) map[string]schema.Reason {
	failed := map[string]schema.Reason{}
	for _, c := range All {
		if !slices.Contains(names, c.Name) {
			continue
		}
		if err := c.try(ctx, open); err != nil {
			why, known := errors.AsType[schema.Reason](err)
			if !known {
				why = schema.HostUnfit.Reason("the %s check failed: %v", c.Name, err).Try("%s", c.fix+namespacesFix)
			}
			failed[c.Name] = why
		}
	}
	return failed
}

// subject is this very program, on either backend.
var subject = system.Service{
	Name: "subject", Hostname: "subject", WorkingDir: "/",
	Program: backend.Self, Entrypoint: []string{"/" + backend.Subject.Name},
	Addresses: []system.Address{{Prefix: netip.MustParsePrefix("10.0.0.2/24"), Names: []string{"subject"}}},
}

// serviceFor runs the subject on the facility that a kind of fault needs, if any.
func serviceFor(kind string) func(context.Context, Opener) error {
	return func(ctx context.Context, open Opener) error {
		world := schema.World{Faults: []schema.Fault{{Kind: kind, Services: []string{subject.Name}}}}
		facilities := fault.NewFacilities(world, system.System{Services: []system.Service{subject}})
		defer facilities.Close()
		return service(ctx, open, facilities)
	}
}

func service(ctx context.Context, open Opener, facilities *fault.Facilities) (err error) {
	b, err := open(ctx, system.System{Dir: "/nonexistent", Services: []system.Service{subject}}, facilities.Hooks())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.Close()) }()
	var output strings.Builder
	s, err := b.Create(ctx, subject, &output)
	if err != nil {
		return err
	}
	if err := facilities.Prepare([]*cluster.Member{{Spec: subject, Service: s}}); err != nil {
		return err
	}
	process, err := s.Start(ctx)
	if err != nil {
		return err
	}
	exit, err := process.Wait()
	if err != nil {
		return err
	} else if exit != (backend.Exit{}) {
		return fmt.Errorf("the service ended with %+v: %s", exit, &output)
	}
	return facilities.Settle()
}
