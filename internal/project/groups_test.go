package project

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/fault/aim"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// replicated has db, two replicas of the job seed, and some of web.
func replicated(webs int) system.System {
	sys := system.System{Services: []system.Service{
		{Name: "db"}, {Name: "seed-1", ReplicaOf: "seed", Job: true}, {Name: "seed-2", ReplicaOf: "seed", Job: true},
	}}
	for i := range webs {
		sys.Services = append(sys.Services, system.Service{Name: fmt.Sprint("web-", i+1), ReplicaOf: "web"})
	}
	return sys
}

func withLayout(t *testing.T, layout, fault string) *Project {
	p, err := load(t, "thesis.yaml", "version: 1\nclient: {type: redis, port: 6379}\n"+layout+
		"\nprofiles: {default: {faults: ["+fault+"]}}\n")
	require.NoError(t, err)
	return p
}

func firstWorld(p *Project, sys system.System) (schema.World, error) {
	planner, err := p.Planner(p.Profiles[DefaultProfile], sys)
	if err != nil {
		return schema.World{}, err
	}
	return planner.World(1, 1)
}

func TestTheReplicasOfAServiceAreAGroup(t *testing.T) {
	for _, c := range []struct{ layout, target, want string }{
		{"", "web", "^web-1 web-2 web-3$"},
		{"", "all(web)", "^web-1 web-2 web-3$"},
		{"", "minority(web)", `^web-\d$`},
		{"", "any(2:web)", `^web-\d web-\d$`},
		{"groups: {web: [web-2]}", "web", "^web-2$"},
		{"groups: {back: [web, db, web-1]}", "back", "^db web-1 web-2 web-3$"},
	} {
		w, err := firstWorld(withLayout(t, "nodes: [db]\n"+c.layout, "'proc.kill("+c.target+")@1s..2s'"), replicated(3))
		require.NoError(t, err, c)
		assert.Regexp(t, c.want, strings.Join(w.Faults[0].Services, " "), c)
	}
}

func TestAGroupAmongTheNodesStandsForItsServices(t *testing.T) {
	p := withLayout(t, "nodes: ['web:80', db]\nrequire: {final_reads: 8}", "")
	w, err := firstWorld(p, replicated(7))
	require.NoError(t, err)
	require.Len(t, w.Nodes, 8)
	assert.Equal(t, []schema.Node{{Name: "db", Port: 6379}, {Name: "web-1", Port: 80}}, w.Nodes[:2])
	assert.Equal(t, 16, w.Workload.Clients, "each node has a reader and a writer")
	assert.Equal(t, []string{"db", "web:80"}, p.Nodes, "the lock holds them as they were written")

	w, err = firstWorld(withLayout(t, "nodes: [web]\ngroups: {web: [web-2]}", ""), replicated(3))
	require.NoError(t, err)
	assert.Equal(t, []string{"web-2"}, w.NodeNames())
}

func TestWhatAGroupOfReplicasCannotBeIsRefused(t *testing.T) {
	for _, c := range []struct{ layout, fault, want string }{
		{"nodes: [web, web-2]", "", "web-2 is listed twice"},
		{"nodes: [seed]", "", "seed-1 is a job"},
		{"nodes: [webs]", "", `did you mean "web"`},
		{"nodes: [web]\nworkload: {clients: 4}", "", "clients is 4, and must be from 6"},
		{"nodes: [web]\nrequire: {final_reads: 4}", "", "final_reads is 4, and must be from 1 to 3"},
		{"nodes: [db]", "proc.kill(seed)@1s..2s", `no running service or group is called "seed"`},
		{"nodes: [db]", "net.loss(web<->db)@1s..2s", "web is a group: name one of it, such as web-1"},
		{"nodes: [db]\npromises: {p: {always: {at: web, run: [ls], equals: a}}}", "", "web has replicas"},
	} {
		_, err := firstWorld(withLayout(t, c.layout, c.fault), replicated(3))
		assert.ErrorContains(t, err, c.want, c)
	}
}

func TestASearchAimsAtReplicasOnlyIfTheProjectDoes(t *testing.T) {
	sys := replicated(3)
	assert.Empty(t, withLayout(t, "nodes: [db]", "proc.kill(web-1)@1s..2s").SearchGroups(sys))
	assert.Equal(t, []string{"web"}, withLayout(t, "nodes: [db]", "proc.kill(minority(web))@1s..2s").SearchGroups(sys))
	assert.Equal(t, []string{"web"}, withLayout(t, "nodes: [db]\ngroups: {web: [web]}", "").SearchGroups(sys))
}

func TestAScenarioIsPreparedForTheReplicasThatItMentions(t *testing.T) {
	stored := schema.World{Scenario: &schema.Scenario{Source: `thesis.inject("disk.full(any(1:web))")`}}
	assert.Equal(t, []string{"web-1", "web-2"}, aim.WithReplicas(stored, replicated(2)).ScenarioServices())
	assert.Empty(t, stored.Scenario.Groups, "the stored world keeps its name")
	stored.Scenario.Source = `thesis.inject("disk.full(db)")`
	assert.Empty(t, aim.WithReplicas(stored, replicated(2)).ScenarioServices())
}
