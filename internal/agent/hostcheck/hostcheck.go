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
	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/fault"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// Trial is one ability.
type Trial struct {
	Name string
	// Proves says what a host that passes has done.
	Proves string
	// Faults is the prefix of the kinds of fault that need it. Every world needs a trial with none.
	Faults string
	// Fix says what to try, unless the error is a schema.Reason.
	Fix string
	try func(context.Context, Opener) error
}

// Opener opens the agent's backend.
type Opener func(context.Context, system.System, backend.Hooks) (backend.Backend, error)

const namespacesFix = "use Linux 5.12 or later; on Ubuntu run `sysctl kernel.apparmor_restrict_unprivileged_userns=0` as root; " +
	"in a container, make it privileged; or use the other backend"

// All lists every trial.
var All = []Trial{
	{Name: "service", Proves: "started a service and saw it exit", Fix: namespacesFix, try: serviceFor("")},
	{Name: "fabric", Proves: "switched a packet, then dropped one", Fix: "run `modprobe -a veth af_packet` as root; " + namespacesFix, try: packets},
	{Name: "clock", Proves: "started a service on a clock of its own", Faults: "clock.", Fix: namespacesFix, try: serviceFor("clock.jump")},
	{Name: "disk", Proves: "started a service on a disk that can fail", Faults: "disk.", Fix: namespacesFix, try: serviceFor("disk.error")},
}

// For names the trials that a world with these kinds of fault needs.
func For(kinds ...string) (names []string) {
	for _, t := range All {
		if t.Faults == "" || slices.ContainsFunc(kinds, func(kind string) bool { return strings.HasPrefix(kind, t.Faults) }) {
			names = append(names, t.Name)
		}
	}
	return names
}

// Run makes the named trials, and returns why each one that failed did.
func Run(ctx context.Context, names []string, open Opener) map[string]schema.Reason {
	failed := map[string]schema.Reason{}
	for _, t := range All {
		if !slices.Contains(names, t.Name) {
			continue
		}
		if err := t.try(ctx, open); err != nil {
			why, known := errors.AsType[schema.Reason](err)
			if !known {
				why = schema.HostUnfit.Reason("the %s trial failed: %v", t.Name, err).Try("%s", t.Fix)
			}
			failed[t.Name] = why
		}
	}
	return failed
}

// SubjectVariable makes this program exit at once, with status 0, as the service of a trial.
const SubjectVariable = "THESIS_TRIAL_SUBJECT"

// subject is this very program, on either backend.
var subject = system.Service{
	Name: "subject", Hostname: "subject", Env: []string{SubjectVariable + "=1"}, WorkingDir: "/",
	Program: "/proc/self/exe", Entrypoint: []string{"/" + wire.AgentName},
	Addresses: []system.Address{{Prefix: netip.MustParsePrefix("10.0.0.2/24"), Names: []string{"subject"}}},
}

// serviceFor runs the subject in a world that is rigged for a kind of fault.
func serviceFor(kind string) func(context.Context, Opener) error {
	return func(ctx context.Context, open Opener) error {
		rig := fault.NewRig(schema.World{Faults: []schema.Fault{{Kind: kind, Services: []string{subject.Name}}}})
		defer rig.Close()
		return service(ctx, open, rig)
	}
}

func service(ctx context.Context, open Opener, rig *fault.Rig) (err error) {
	b, err := open(ctx, system.System{Dir: "/nonexistent", Services: []system.Service{subject}}, rig.Hooks())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.Close()) }()
	var output strings.Builder
	s, err := b.Create(ctx, subject, &output)
	if err != nil {
		return err
	}
	if err := rig.Prepare([]*cluster.Member{{Spec: subject, Service: s}}); err != nil {
		return err
	}
	process, err := s.Start(ctx)
	if err != nil {
		return err
	}
	exit, err := process.Wait()
	if err == nil && exit != (backend.Exit{}) {
		return fmt.Errorf("the service ended with %+v: %s", exit, &output)
	}
	return err
}
