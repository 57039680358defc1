// Package plan turns a profile and a seed into worlds. It is pure.
package plan

import (
	"maps"
	"slices"

	"github.com/thesis/thesis/internal/fault/aim"
	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text/suggest"
	"github.com/thesis/thesis/pkg/schema"
)

// Planner makes the worlds of one profile.
type Planner struct {
	// base is what all its worlds share.
	base   schema.World
	faults []project.Fault
	scope  aim.Scope
}

// New checks a project's nodes and groups against its system.
func New(p *project.Project, profile *project.Profile, sys system.System) (*Planner, error) {
	pl := &Planner{base: base(p, profile), faults: profile.Faults}
	pl.scope = aim.ScopeOf(pl.base, sys, p.Groups, profile.Client.Options)
	check := func(names []string, path ...string) error {
		for _, name := range names {
			if slices.Contains(sys.Names(), name) && !slices.Contains(pl.scope.Services, name) {
				return p.At(path...).Errorf("%s is a job, which ends before the load begins", name)
			} else if !slices.Contains(pl.scope.Services, name) {
				return p.At(path...).Errorf("the Compose file has no service %q%s", name, suggest.For(name, pl.scope.Services)).
					Try("name one that runs: replicas are NAME-1, NAME-2 and so on, and a Compose profile must be under compose_profiles")
			}
		}
		return nil
	}
	for _, group := range slices.Sorted(maps.Keys(p.Groups)) {
		if slices.Contains(sys.Names(), group) {
			return nil, p.At("groups", group).Errorf("%s names both a group and a service", group)
		}
		if err := check(p.Groups[group], "groups", group); err != nil {
			return nil, err
		}
	}
	return pl, check(pl.base.NodeNames(), "nodes")
}

// Resolve says which services each fault falls on, and refuses faults that cannot work together.
func (pl *Planner) Resolve(faults []project.Fault, seed int64) ([]schema.Fault, error) {
	plain := make([]schema.Fault, len(faults))
	for i, f := range faults {
		plain[i] = f.Fault
	}
	resolved, culprit, err := pl.scope.Resolve(plain, seed)
	if err != nil {
		return nil, faults[culprit].Errorf("%v", err)
	}
	return resolved, nil
}

// World plans the nth world of a run, counted from 1. It depends on no other
// world, so a shorter run is the start of a longer one.
func (pl *Planner) World(runSeed int64, n int) (w schema.World, err error) {
	w = pl.base
	w.Seed = prng.New(runSeed, "world", n).Seed()
	w.Faults, err = pl.Resolve(pl.faults, w.Seed)
	return w, err
}

func base(p *project.Project, profile *project.Profile) schema.World {
	load, need, wait := profile.Workload, profile.Require, profile.Timeouts
	w := schema.World{
		Schema: schema.WorldSchema, Profile: profile.Name, PRNG: prng.Name,
		Nodes:    p.NodesOf(profile),
		Client:   schema.Client{Type: profile.Client.Type, Route: profile.Client.Route, Options: profile.Client.Stored},
		Workload: schema.Workload{Type: load.Type, Clients: load.Clients, Keys: load.Keys, Timeout: load.Timeout.D(), Rate: load.Rate},
		Oracles:  profile.Oracles,
		Require: schema.Require{
			WindowWrites: need.WindowWrites, WindowReads: need.WindowReads, EachOp: need.EachOp,
			FinalReads: need.FinalReads, Recovery: need.Recovery.D(),
		},
		Timeouts: schema.Timeouts{Boot: wait.Boot.D(), Window: wait.Window.D(), Recover: wait.Recover.D(), Oracle: wait.Oracle.D()},
		Duration: profile.Duration.D(),
		Scenario: p.ScenarioOf(profile),
	}
	for _, name := range slices.Sorted(maps.Keys(profile.Env)) {
		w.Env = append(w.Env, schema.Param{Name: name, Value: profile.Env[name]})
	}
	for _, f := range slices.Sorted(maps.Keys(load.Mix)) {
		w.Workload.Mix = append(w.Workload.Mix, schema.Weight{F: f, Weight: load.Mix[f]})
	}
	return w
}
