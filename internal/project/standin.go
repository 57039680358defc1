package project

import (
	"github.com/thesis/thesis/internal/run/plan"
	"github.com/thesis/thesis/pkg/schema"
)

// StandIn returns a profile with what a run needs to know of a stored world: its
// name, variables, client, and faults or scenario. The budget is that of the profile of that
// name, if there still is one.
func (p *Project) StandIn(w schema.World) *Profile {
	profile := p.defaults()
	if current, ok := p.Profiles[w.Profile]; ok {
		profile.Budget = current.Budget
	}
	profile.Name, profile.Env = w.Profile, map[string]string{}
	profile.Client.Type, profile.Client.Stored = w.Client.Type, w.Client.Options
	for _, variable := range w.Env {
		profile.Env[variable.Name] = variable.Value
	}
	for _, f := range w.Faults {
		profile.Faults = append(profile.Faults, plan.Fault{Fault: f})
	}
	if s := w.Scenario; s != nil {
		profile.Scenario = &Scenario{File: s.File, Kinds: s.Kinds, MinFaults: s.MinFaults, Timeout: Duration(s.Timeout), Source: s.Source}
	}
	return profile
}
