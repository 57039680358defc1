package run

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/thesis/thesis/internal/client"
	clients "github.com/thesis/thesis/internal/client/all"
	"github.com/thesis/thesis/internal/fault"
	"github.com/thesis/thesis/internal/fault/aim"
	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/project/compose"
	workloads "github.com/thesis/thesis/internal/workload/all"
	"github.com/thesis/thesis/pkg/schema"
)

// PrepareWorld is Prepare for a stored world, whose own settings stand in for a
// profile's. The test has no Planner.
func PrepareWorld(ctx context.Context, req Request, w schema.World) (t *Test, err error) {
	t = &Test{}
	if t.Project, err = project.Load(req.Dir); err != nil {
		return nil, err
	}
	t.Profile = t.Project.StandIn(w)
	if err := t.admit(w); err != nil {
		return nil, schema.ConfigInvalid.Reason("this project cannot run the stored world: %v", err).Try("use the project that it came from")
	}
	if err := cmp.Or(t.readSecrets(), t.prepareProbes()); err != nil {
		return nil, err
	}
	if err := t.checkLock(req.Unlocked); err != nil {
		return t, err
	}
	return t, t.checkClient()
}

// On returns the test of a stored world, on the system whose Compose files are in dir.
func (t Test) On(ctx context.Context, dir, backend string, w schema.World) (_ *Test, err error) {
	if dir != t.Project.Dir {
		if err := t.Lock.Lend(dir); err != nil {
			return nil, schema.ConfigInvalid.Reason("today's tests cannot be put into this checkout: %v", err)
		}
	}
	options := t.Project.ComposeOptions(t.Profile)
	// Another commit may come before the one that first read a variable.
	options.Dir, options.NeedsEnv = dir, dir == options.Dir
	if t.System, err = compose.Load(ctx, options); err != nil {
		return nil, err
	}
	named := w.ScenarioServices()
	for _, f := range w.Faults {
		named = append(named, f.Services...)
	}
	for _, name := range named {
		if !slices.Contains(t.System.Names(), name) {
			return nil, schema.ConfigInvalid.Reason("the stored world needs the service %q, which the Compose file does not have", name)
		}
	}
	if err := t.checkDeclared(w); err != nil {
		return nil, err
	}
	t.Narrowed = slices.Concat(t.Narrowed, t.spared(w))
	if err := cmp.Or(t.addProgram(), t.addCommands(w)); err != nil {
		return nil, err
	}
	t.System = t.System.Unfolded()
	if err := t.chooseBackend(ctx, backend); err != nil {
		return &t, err
	}
	// Tests on several systems may be made at once.
	t.secrets = maps.Clone(t.secrets)
	return &t, t.prepareProbes()
}

// checkDeclared refuses a stored world whose faults name something that the project no longer declares.
func (t *Test) checkDeclared(w schema.World) error {
	scope := aim.ScopeOf(w, t.System, nil, t.Profile.Client.Options)
	for _, f := range w.Faults {
		if len(f.Services) == 0 {
			f.Services = scope.Nodes
		}
		kind, _ := fault.Lookup(f.Kind) // admit has read it
		if err := kind.CheckDeclared(f, scope.Declared); err != nil {
			return schema.ConfigInvalid.Reason("the stored world has %s: %v", f, err).
				Try("declare it, or choose a revision that does")
		}
	}
	return nil
}

// ScopeOf returns what a stored world's faults can name on today's system.
func (t *Test) ScopeOf(w schema.World) aim.Scope {
	return aim.ScopeOf(w, t.System, t.Project.On(t.System).Groups, t.Profile.Client.Options)
}

// spared says where a stored world's faults leave out a service that their targets now stand for.
func (t *Test) spared(w schema.World) (narrowed []string) {
	p := t.Project.On(t.System)
	for _, node := range p.NodesOf(t.Profile) {
		// Its "all" or "majority" would now spare a node, which may hide the bug.
		if !slices.Contains(w.NodeNames(), node.Name) {
			narrowed = append(narrowed, "the stored world was made without the node "+node.Name)
		}
	}
	scope := t.ScopeOf(w)
	for _, f := range w.Faults {
		if scope.FallsShort(f) {
			narrowed = append(narrowed, fmt.Sprintf("the stored %s falls on %q, which is less than %s now stands for", f, f.Services, f.Target))
		}
	}
	if w.Scenario != nil {
		for _, group := range w.Scenario.Groups {
			for _, name := range p.Groups[group.Name] {
				if !slices.Contains(group.Services, name) {
					narrowed = append(narrowed, fmt.Sprintf("the stored world was made without %s in the group %s", name, group.Name))
				}
			}
		}
	}
	return narrowed
}

// admit refuses a world that this version cannot run, or that would run a
// command which the project has not declared, and so has not locked.
func (t *Test) admit(w schema.World) error {
	hasClients := w.Workload.Clients >= len(w.Nodes) && w.Workload.Keys > 0 && len(w.Workload.Mix) > 0
	if w.PRNG != prng.Name || len(w.Nodes) == 0 || !hasClients && !workloads.IsDriven(w.Workload.Type) {
		return fmt.Errorf("it is not a whole world")
	}
	kind, err := workloads.Lookup(w.Workload.Type)
	if err != nil {
		return err
	}
	if err := t.admitClient(w.Client); err != nil {
		return err
	}
	if err := client.CheckServes(t.Profile.Client.Options, kind.Sent(w.Workload.Mix)); err != nil && !kind.Driven {
		return fmt.Errorf("its %s client %w", w.Client.Type, err)
	}
	for _, f := range w.Faults {
		if _, err := fault.Parse(f.String()); err != nil {
			return fmt.Errorf("%s: %w", f, err)
		}
	}
	if err := cmp.Or(t.admitScenario(w), t.admitCommands(w), t.admitPromises(w), t.admitActions(w)); err != nil {
		return err
	}
	var oracles []schema.Oracle
	for _, p := range t.Project.Profiles {
		oracles = append(oracles, p.Oracles...)
	}
	for _, o := range w.Oracles {
		if o.Command != nil && !slices.ContainsFunc(oracles, func(own schema.Oracle) bool { return slices.Equal(own.Command, o.Command) }) {
			return fmt.Errorf("no profile has its oracle %s, which runs %q", o.Name, o.Command)
		}
	}
	return nil
}

// admitClient gives the test the world's client, whose program and files the lock must hold.
func (t *Test) admitClient(c schema.Client) error {
	options, err := clients.OptionsOf(c)
	if err != nil {
		return err
	}
	t.Profile.Client.Options = options
	var declared []client.Options
	// The world's own profile goes first.
	for _, name := range append([]string{t.Profile.Name}, slices.Sorted(maps.Keys(t.Project.Profiles))...) {
		if p := t.Project.Profiles[name]; p != nil {
			declared = append(declared, p.Client.Options)
		}
	}
	for _, path := range client.TLSFiles(options) {
		if !slices.ContainsFunc(declared, func(own client.Options) bool { return slices.Contains(client.TLSFiles(own), path) }) {
			return fmt.Errorf("no profile has its client's file %s", path)
		}
	}
	stored := client.ProgramOf(options)
	if stored == nil {
		return nil
	}
	// Like the program's own bytes, its image and its files are today's.
	for _, own := range declared {
		e := client.ProgramOf(own)
		if e != nil && slices.Equal(e.Command, stored.Command) && sameJSON(e.Options, stored.Options) {
			t.Profile.Client.Options = own
			return nil
		}
	}
	return fmt.Errorf("no profile has its exec client, which runs %q, with the same options", stored.Command)
}

func sameJSON(a, b json.RawMessage) bool {
	a, errA := schema.Canonical(a)
	b, errB := schema.Canonical(b)
	return errA == nil && errB == nil && bytes.Equal(a, b)
}

// admitScenario need not find the source in the project: a scenario can reach nothing but its world.
func (t *Test) admitScenario(w schema.World) error {
	s := w.Scenario
	if s == nil {
		return nil
	}
	if len(w.Faults) > 0 || s.Timeout <= 0 {
		return fmt.Errorf("a world with a scenario must have a timeout for it, and no other faults")
	}
	for _, kind := range s.Kinds {
		if _, err := fault.Lookup(kind); err != nil {
			return err
		}
	}
	return t.Profile.Scenario.Check()
}
