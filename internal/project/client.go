package project

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/project/strictyaml"
	"github.com/thesis/thesis/internal/text/suggest"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/schema"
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
	switch {
	case c.Route == "" && client.NeedsLeaderRoute(c.Options):
		return at.Errorf("only a client that follows the leader asks the Sentinels").Try("add route: leader")
	case c.Route != "" && profile.Require.FinalReads > 1:
		return at.Errorf("with route: leader only one node serves the final reads, and require.final_reads asks for %d", profile.Require.FinalReads)
	}
	return nil
}

// checkConsistency hands the level to the workload's oracle, which is where the
// lock and a world keep it.
func (p *Project) checkConsistency(profile *Profile) error {
	kind, _ := workload.Lookup(profile.Workload.Type)
	written, at := profile.Workload.Consistency, p.setting(profile, "workload", "consistency")
	level := strings.ToLower(strings.ReplaceAll(written, " ", "-"))
	profile.Workload.Consistency = ""
	switch {
	case written == "":
		return nil
	case kind.Levels == nil:
		return at.Errorf("the %s workload has no levels of consistency", kind.Name).Try("use type: list-append, or leave consistency out")
	case !slices.Contains(kind.Levels, level):
		return at.Errorf("consistency is %q, and must be one of %s", written, strings.Join(kind.Levels, ", "))
	}
	o := &profile.Oracles[slices.IndexFunc(profile.Oracles, func(o schema.Oracle) bool { return o.Name == kind.Oracle })]
	options := map[string]any{}
	_ = json.Unmarshal(o.Options, &options)
	if _, twice := options["consistency"]; twice {
		return at.Errorf("consistency is set both here and in the options of the oracle %s", o.Name).Try("keep one")
	}
	if level == kind.Levels[len(kind.Levels)-1] {
		return nil
	}
	options["consistency"] = level
	var err error
	o.Options, err = schema.Canonical(options)
	return err
}
