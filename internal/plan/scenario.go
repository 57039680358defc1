package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/world/client"
	"github.com/thesis/thesis/internal/world/fault"
	"github.com/thesis/thesis/pkg/schema"
)

// ForScenario returns the planner of the faults that a world's scenario asks for.
func ForScenario(w schema.World, sys system.System) (*Planner, error) {
	options, err := client.OptionsOf(w.Client)
	if err != nil {
		return nil, err
	}
	pl := &Planner{base: w, services: running(sys), groups: map[string][]string{}, hasRoles: options.Supports(w.Workload.Type, client.FRole)}
	for _, g := range w.Scenario.Groups {
		pl.groups[g.Name] = g.Services
	}
	return pl, nil
}

// Services lists those that keep running.
func (pl *Planner) Services() []string { return pl.services }

// HasRoles reports whether the client has a role query.
func (pl *Planner) HasRoles() bool { return pl.hasRoles }

// Next reads and resolves the nth fault of a scenario, by the rules of Resolve.
// An error that only the faults in effect cause has the code schema.FaultConflict.
func (pl *Planner) Next(text string, n int, inEffect []schema.Fault) (schema.Fault, error) {
	f, err := fault.ParseOpen(text)
	if err != nil {
		return f, err
	}
	a := &aim{Fault: project.Fault{Fault: f}}
	if err := pl.aim(a); err != nil {
		return f, err
	}
	if err := pl.rigged(a); err != nil {
		return f, err
	}
	if err := a.choose(nil, prng.New(pl.base.Seed, "target", n), pl.services); err != nil {
		return f, err
	}
	others := make([]*aim, len(inEffect))
	for i, other := range inEffect {
		kind, _ := fault.Lookup(other.Kind)
		others[i] = &aim{Fault: project.Fault{Fault: other}, kind: kind}
	}
	if err := a.choose(others, prng.New(pl.base.Seed, "target", n), pl.services); err != nil {
		return f, schema.FaultConflict.Reason("%v", err)
	}
	return a.Fault.Fault, nil
}

// rigged refuses a fault for which the world was not prepared before it booted.
func (pl *Planner) rigged(a *aim) error {
	if !fault.NeedsRig(a.Kind) {
		return nil
	}
	if !slices.Contains(pl.base.Scenario.Kinds, a.Kind) {
		return fmt.Errorf("%s must be set up before boot, so declare it: scenario: {file: %s, kinds: [%s]}",
			a.Kind, pl.base.Scenario.File, strings.Join(append(slices.Clone(pl.base.Scenario.Kinds), a.Kind), ", "))
	}
	for _, name := range a.pool {
		if !slices.Contains(pl.base.ScenarioServices(), name) {
			return errors.New(a.Kind + " is set up only on nodes and on members of groups, so put " + name + " in a group")
		}
	}
	return nil
}
