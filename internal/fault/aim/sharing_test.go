package aim

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// pods returns the scope of services written as NAME or NAME@OWNER. All are nodes but log, and job is a job.
func pods(services string) Scope {
	var w schema.World
	var sys system.System
	for word := range strings.FieldsSeq(services) {
		name, owner, _ := strings.Cut(word, "@")
		sys.Services = append(sys.Services, system.Service{Name: name, NetworkOf: owner, Job: name == "job"})
		if name != "job" && name != "log" {
			w.Nodes = append(w.Nodes, schema.Node{Name: name})
		}
	}
	s := ScopeOf(w, sys, nil, client.None{})
	s.HasRoles = true
	return s
}

func TestANetworkFaultTakesWholeNamespaces(t *testing.T) {
	for _, c := range []struct{ services, fault, want string }{
		{"a b job@a log@a", "net.loss(a)", "a log"},
		{"a b job@a log@a", "net.loss(log)", "log a"},
		{"a b job@a log@a", "net.loss(log->b)", "log a b"},
		{"a b job@a log@a", "proc.kill(a)", "a"},
		{"a b c log@a", "net.loss(minority)", "a log|b|c"},
		{"a b@a c", "net.loss(minority)", "c"},
		{"a b@a c", "proc.kill(minority)", "a|b|c"},
		{"a b@a c", "net.loss(majority)", "a b"},
		{"a b@a c", "net.loss(any(1))", "a b|c"},
		{"a b@a c d@c e", "net.loss(minority)", "a b|c d|e"},
	} {
		s, seen := pods(c.services), map[string]bool{}
		for seed := range int64(32) {
			resolved, _, err := s.Resolve(parse(t, c.fault+"@1s..2s"), seed)
			require.NoError(t, err, c)
			assert.False(t, s.FallsShort(resolved[0]), c)
			seen[strings.Join(resolved[0].Services, " ")] = true
		}
		assert.Equal(t, c.want, strings.Join(slices.Sorted(maps.Keys(seen)), "|"), c)
	}
}

func TestNoNetworkFaultPartsServicesThatShareANamespace(t *testing.T) {
	const asOne = "(a, b share one network namespace, and count as one)"
	for _, c := range []struct{ services, fault, want string }{
		{"a b@a c", "net.partition(a<->b)", "a and b share one network namespace, so no link lies between them"},
		{"a b@a c@a d", "net.reset(c->b)", "no link lies between them"},
		{"a b@a", "net.partition(a)", "no other service, so there are no packets between services " + asOne},
		{"a b@a", "net.partition(all)", asOne},
		{"a b@a", "net.partition(role:leader)", asOne},
		{"a b@a log", "net.partition(all, shape=halves)", "the target has 1 " + asOne},
		{"a b@a c@a log", "net.partition(minority)", "there is no minority that a network fault can fall on"},
	} {
		_, _, err := pods(c.services).Resolve(parse(t, c.fault+"@1s..2s"), 1)
		assert.ErrorContains(t, err, c.want, c)
	}
}
