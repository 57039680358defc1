package project

import (
	"slices"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/project/strictyaml"
	"github.com/thesis/thesis/internal/text/suggest"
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
