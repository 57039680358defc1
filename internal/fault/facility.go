package fault

import (
	"errors"
	"slices"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/fault/spec"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// Facility is what some kinds of fault need of the host and the backend: something
// that is put in place under their targets before those boot.
type Facility struct {
	// Name is that of its host check, which starts a service on it. Proves says what passing that shows.
	// One that asks nothing more of the host has neither.
	Name, Proves string
	// Privileged says that no capability is enough for it: a container must be privileged.
	Privileged bool
	// install sets the hooks that it needs the backend to call, and starts nothing.
	install func(targets []string, hooks *backend.Hooks) installation
}

// installation is a facility in one world. Facilities says when each method is called.
type installation interface {
	prepare(members []*cluster.Member) error
	settle() error
	release() error
	close()
}

// Needs returns the facility that a kind of fault needs, or nil.
func Needs(kind string) *Facility {
	k, _ := Lookup(kind)
	return k.Needs
}

// Facilities are those that one world's faults need, and no others.
type Facilities struct {
	hooks     backend.Hooks
	order     []installation
	installed map[*Facility]installation
}

// NewFacilities returns a world's facilities, with nothing started.
func NewFacilities(w schema.World, sys system.System) *Facilities {
	all := &Facilities{
		hooks:     backend.Hooks{BeforeProgram: map[string]func(int) error{}},
		installed: map[*Facility]installation{},
	}
	for _, k := range Kinds {
		if k.Needs == nil || all.installed[k.Needs] != nil {
			continue
		}
		if targets := k.Needs.targets(w); len(targets) > 0 {
			all.installed[k.Needs] = k.Needs.install(targets, &all.hooks)
			all.order = append(all.order, all.installed[k.Needs])
		}
	}
	if d, installed := all.installed[failingDisk].(*worldDisk); installed {
		all.hooks.Syncs = d.watchSyncs(sys, targetsOf(w, func(k Kind) bool { return k.LosesUnsynced }))
	}
	return all
}

// addBeforeProgram has a function called at each start of a service, after those that were added earlier.
func addBeforeProgram(hooks *backend.Hooks, service string, hook func(pid int) error) {
	earlier := hooks.BeforeProgram[service]
	hooks.BeforeProgram[service] = func(pid int) error {
		if earlier != nil {
			if err := earlier(pid); err != nil {
				return err
			}
		}
		return hook(pid)
	}
}

// targets lists the services on which a fault that needs the facility may fall.
func (f *Facility) targets(w schema.World) []string {
	return targetsOf(w, func(k Kind) bool { return k.Needs == f })
}

// targetsOf lists the services on which a fault of some kinds may fall.
func targetsOf(w schema.World, chosen func(Kind) bool) (services []string) {
	needed := func(name string) bool {
		k, _ := Lookup(name)
		return chosen(k)
	}
	if w.Scenario != nil && slices.ContainsFunc(w.Scenario.Kinds, needed) {
		return w.ScenarioServices()
	}
	if w.Watch != nil && slices.ContainsFunc(w.Watch.Kinds, needed) {
		services = slices.Clone(w.Watch.Services)
	}
	for _, planned := range w.Faults {
		switch {
		case !needed(planned.Kind):
		case planned.Target == string(spec.OfEvent):
			services = append(services, planned.Watched...)
		case len(planned.Services) == 0:
			services = append(services, w.NodeNames()...)
		default:
			services = append(services, planned.Services...)
		}
	}
	slices.Sort(services)
	return slices.Compact(services)
}

// Hooks returns what the backend must call.
func (all *Facilities) Hooks() backend.Hooks { return all.hooks }

// Prepare must be called once the backend is open, and before the members start.
func (all *Facilities) Prepare(members []*cluster.Member) error {
	return all.each(func(i installation) error { return i.prepare(members) })
}

// Settle must be called once the members have booted.
func (all *Facilities) Settle() error { return all.each(installation.settle) }

// Release must precede the end of the services, so that none is killed while a facility keeps it waiting
// in the kernel. It fails if a facility was lost or hindered a service, which would explain what they did since.
func (all *Facilities) Release() (err error) {
	for _, i := range all.order {
		err = errors.Join(err, i.release())
	}
	return err
}

// Close must follow the end of the services, which would otherwise crash of it.
func (all *Facilities) Close() {
	for _, i := range slices.Backward(all.order) {
		i.close()
	}
}

func (all *Facilities) each(step func(installation) error) error {
	for _, i := range all.order {
		if err := step(i); err != nil {
			return err
		}
	}
	return nil
}
