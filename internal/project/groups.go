package project

import (
	"maps"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/fault/spec"
	"github.com/thesis/thesis/internal/system"
)

// On returns the project as it is on a system, where its nodes and the members of its groups are single services.
// The lock holds them as they were written, so it must not be taken of the result.
func (p *Project) On(sys system.System) *Project {
	on, replicas := *p, sys.Replicas()
	on.Nodes, on.Groups = nil, map[string][]string{}
	for group, written := range p.Groups {
		var members []string
		for _, name := range written {
			members = append(members, standsFor(name, replicas)...)
		}
		slices.Sort(members)
		on.Groups[group] = slices.Compact(members)
	}
	groups := maps.Clone(replicas)
	maps.Copy(groups, on.Groups)
	for _, node := range p.Nodes {
		name, _, _ := strings.Cut(node, ":")
		for _, member := range standsFor(name, groups) {
			on.Nodes = append(on.Nodes, member+strings.TrimPrefix(node, name))
		}
	}
	return &on
}

func standsFor(name string, groups map[string][]string) []string {
	if members, isGroup := groups[name]; isGroup {
		return members
	}
	return []string{name}
}

// SearchGroups lists the groups at which a search may aim: those that thesis.yaml declares, and the services with
// replicas at which it aims a fault. Of any other service, nobody has said that the system should bear its loss.
func (p *Project) SearchGroups(sys system.System) []string {
	groups, replicas := slices.Collect(maps.Keys(p.Groups)), sys.Replicas()
	for _, profile := range p.Profiles {
		for _, f := range profile.Faults {
			if target, _ := spec.ParseTarget(f.Target); replicas[target.Name] != nil {
				groups = append(groups, target.Name)
			}
		}
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

// fitNodes holds a profile to the number of nodes, which only On can tell, and returns how many clients it has.
func (p *Project) fitNodes(profile *Profile) (clients int, err error) {
	nodes := p.NodesOf(profile)
	for i := 1; i < len(nodes); i++ {
		if nodes[i].Name == nodes[i-1].Name {
			return 0, p.At("nodes").
				Errorf("%s is listed twice, since a group stands for all its services", nodes[i].Name)
		}
	}
	fitted := *profile
	if !profile.Driven() && !p.writes(profile, "workload", "clients") {
		fitted.Workload.Clients = max(profile.Workload.Clients, 2*len(nodes))
	}
	return fitted.Workload.Clients, p.checkWithin(profile,
		p.clientsBound(&fitted),
		bound{[]string{"require", "final_reads"}, profile.Require.FinalReads, 1, len(nodes), ": it counts nodes"})
}

// writes reports whether thesis.yaml gives a profile's setting, in the profile or at the top.
func (p *Project) writes(profile *Profile, path ...string) bool {
	return p.Source.Find("profiles", profile.Name).Find(path...).Present() || p.Source.Find(path...).Present()
}
