package project

import (
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/project/strictyaml"
	"github.com/thesis/thesis/internal/text/suggest"
	"github.com/thesis/thesis/internal/workload"
	workloads "github.com/thesis/thesis/internal/workload/all"
)

// ClientAt returns where a setting of a profile's client is written.
func (p *Project) ClientAt(profile *Profile, path ...string) strictyaml.Value {
	return p.setting(profile, append([]string{"client"}, path...)...)
}

func (p *Project) checkRoute(profile *Profile) error {
	routes, c, at := []string{client.RouteLeader, "pinned"}, &profile.Client, p.ClientAt(profile, "route")
	if c.Route != "" && !slices.Contains(routes, c.Route) {
		return at.Errorf("unknown route %q%s", c.Route, suggest.For(c.Route, routes))
	}
	if c.Route != client.RouteLeader {
		c.Route = ""
	}
	if bound, is := c.Options.(client.LeaderBound); is && c.Route == "" && bound.NeedsLeaderRoute() != nil {
		return at.Errorf("%v", bound.NeedsLeaderRoute()).Try("add route: leader")
	}
	if need := profile.Require.FinalReads; c.Route != "" && need > 1 {
		return at.Errorf("with route: leader only one node serves the final reads, and require.final_reads asks for %d", need)
	}
	return nil
}

// fitClient checks the client's settings against the operations that a profile sends.
func (p *Project) fitClient(profile *Profile) error {
	fitter, is := profile.Client.Options.(client.Fitter)
	if !is {
		return nil
	}
	kind, _ := workloads.Lookup(profile.Workload.Type)
	refusal, warnings := fitter.Fit(kind.Sent(profile.Workload.weights()))
	if refusal != nil {
		why := p.ClientAt(profile, refusal.At...).Errorf("client: %s", refusal.Text)
		return why.Try("%s", refusal.Hint)
	}
	p.warn(profile, warnings)
	return nil
}

// warnOfUnused warns of the settings of a client that no profile's workload has a use for.
func (p *Project) warnOfUnused() {
	var operations []workload.Operation
	for _, profile := range p.Profiles {
		kind, _ := workloads.Lookup(profile.Workload.Type)
		operations = append(operations, kind.Operations...)
	}
	for _, profile := range p.Profiles {
		if fitter, is := profile.Client.Options.(client.Fitter); is {
			p.warn(profile, fitter.Unused(operations))
		}
	}
}

func (p *Project) warn(profile *Profile, remarks []client.Remark) {
	for _, r := range remarks {
		place := p.ClientAt(profile, r.At...).Place()
		profile.Warnings = append(profile.Warnings, fmt.Sprintf("%s: client: %s; %s", place, r.Text, r.Hint))
	}
}
