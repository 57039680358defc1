package load

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/set"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// nodes is three nodes that hold one set, and an observer of their world.
type nodes struct {
	client.Options
	mu      sync.Mutex
	leaders []string
	// redirect is where followers send a write, and lagging a node that sees none.
	redirect, lagging string
	added             []json.RawMessage
	// onRead, if set, may refuse a read.
	onRead           func(key string) (refused bool)
	asked            []string
	finals, problems []string
}

func (n *nodes) Roles() client.Roles {
	if n.redirect != "" {
		return client.NoRoles
	}
	return client.OwnRoles
}

func (n *nodes) Open(e client.Endpoint) (client.Client, error) { return node{n, e.Address[:2]}, nil }

func (n *nodes) Record(r oracle.Record) {
	if r.Final && r.Type == oracle.Ok {
		n.finals = append(n.finals, r.Node)
	}
}

func (n *nodes) Event(e oracle.Event) {
	if e.Type == oracle.EventProblem {
		n.problems = append(n.problems, e.Message)
	}
}

type node struct {
	*nodes
	name string
}

func (node) Close() {}

func (n node) Role(context.Context) (string, error) {
	if slices.Contains(n.leaders, n.name) {
		return client.Leader, nil
	}
	return client.Follower, nil
}

func (n node) Do(_ context.Context, req workload.Request) client.Reply {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.asked = append(n.asked, n.name)
	switch {
	case req.F == "read" && n.onRead != nil && n.onRead(req.Key):
		return client.Reply{Type: oracle.Fail, Error: "corrupt"}
	case req.F == "read" && n.name == n.lagging:
		return client.Reply{Type: oracle.Ok, Value: json.RawMessage("[]")}
	case req.F == "read":
		value, _ := json.Marshal(n.added)
		return client.Reply{Type: oracle.Ok, Value: value}
	case slices.Contains(n.leaders, n.name):
		n.added = append(n.added, req.Value)
		return client.Reply{Type: oracle.Ok}
	}
	return client.Reply{Type: oracle.Fail, Error: "not the leader, says sesame", Redirect: n.redirect}
}

func (n *nodes) load(t *testing.T, route string) *Load {
	t.Helper()
	spec := wire.Spec{Secrets: map[string]string{"P": "sesame"}, World: schema.World{
		Client:   schema.Client{Type: "redis", Route: route},
		Workload: schema.Workload{Type: "set", Clients: 6, Keys: 1, Timeout: time.Minute},
	}}
	spec.World.Timeouts.Recover = time.Minute
	for i := range 3 {
		name := fmt.Sprint("n", i+1)
		spec.World.Nodes = append(spec.World.Nodes, schema.Node{Name: name, Port: 1})
		spec.System.Services = append(spec.System.Services, system.Service{Name: name, Addresses: []system.Address{{Prefix: netip.MustParsePrefix(fmt.Sprintf("10.0.0.%d/24", i+1))}}})
	}
	l, err := Open(spec, wire.NewRecorder(io.Discard, n), nil)
	require.NoError(t, err)
	l.options = n
	return l
}

// add has the writer at n1 add an element, and returns the outcome and the nodes that got the request.
func (n *nodes) add(t *testing.T, l *Load) string {
	n.asked = nil
	reply, _ := l.workers[3].ask(t.Context(), set.Add.On("k0", json.RawMessage("1")))
	return strings.TrimSpace(fmt.Sprint(reply.Type, n.asked, " ", reply.Error))
}

func TestRoutes(t *testing.T) {
	n := &nodes{leaders: []string{"n3"}}
	require.Equal(t, "fail[n1] not the leader, says [P]", n.add(t, n.load(t, "")))

	l := n.load(t, client.RouteLeader)
	require.Equal(t, "ok[n3]", n.add(t, l))
	n.leaders = []string{"n2"}
	require.Contains(t, n.add(t, l), "fail[n3]")
	require.Equal(t, "ok[n2]", n.add(t, l))

	n.redirect = "10.0.0.2:9"
	pinned, following := n.load(t, ""), n.load(t, client.RouteLeader)
	require.Equal(t, []string{"ok[n1 n2]", "ok[n1 n2]"}, []string{n.add(t, pinned), n.add(t, pinned)})
	require.Equal(t, []string{"ok[n1 n2]", "ok[n2]"}, []string{n.add(t, following), n.add(t, following)})
	n.redirect = "n1"
	require.Contains(t, n.add(t, pinned), "fail[n1 n1 n1 n1]")
	n.redirect = "elsewhere:1"
	require.Equal(t, "fail[n1] redirected, but elsewhere:1 is not one of the nodes", n.add(t, pinned))
}

func TestThePortTellsApartNodesThatShareAnAddress(t *testing.T) {
	l := new(nodes).load(t, "")
	l.system.Services[1].NetworkOf, l.system.Services[1].Addresses, l.world.Nodes[1].Port = "n1", nil, 2
	at := func(address string) string {
		node, _ := l.nodeAt(address)
		return node
	}
	for address, want := range map[string]string{"n1:2": "n2", "10.0.0.1:1": "n1", "n1:9": "n1", "n2": "n2", "n3:2": "n3"} {
		require.Equal(t, want, at(address), address)
	}
	l.world.Nodes = l.world.Nodes[1:]
	require.Equal(t, "n2", at("n1:9"), "the owner of the address is no node")
}

func TestFinalReadsWaitForTheSystemToSettle(t *testing.T) {
	for route, want := range map[string][]string{"": {"n1", "n2", "n3"}, client.RouteLeader: {"n2", "n2", "n2"}} {
		n := &nodes{leaders: []string{"n2"}}
		l := n.load(t, route)
		require.NoError(t, l.AwaitReady(t.Context()))
		l.FinalReads(t.Context())
		require.ElementsMatch(t, slices.Repeat(want, 2), n.finals, "each of two keys")
	}
	for why, unsettle := range map[string]func(*nodes){
		"2 nodes say that they lead": func(n *nodes) { n.leaders = []string{"n1", "n2"} },
		"n3 does not show a write":   func(n *nodes) { n.lagging = "n3" },
	} {
		n := &nodes{leaders: []string{"n2"}}
		l := n.load(t, "")
		require.NoError(t, l.AwaitReady(t.Context()))
		unsettle(n)
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		l.FinalReads(ctx)
		cancel()
		require.Empty(t, n.finals)
		require.Len(t, n.problems, 1)
		require.Contains(t, n.problems[0], why)
	}
}

func TestFinalReadsAwaitFollowersThatCannotBeToldFromTheLeader(t *testing.T) {
	n := &nodes{leaders: []string{"n2"}, redirect: "n2", lagging: "n3"}
	l := n.load(t, client.RouteLeader)
	require.NoError(t, l.AwaitReady(t.Context()))
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	l.FinalReads(ctx)
	require.Empty(t, n.finals)
	require.Contains(t, n.problems[0], "n3 does not show a write")
}

func TestAKeyThatCannotBeReadHidesNoOther(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	refusals := 0
	n := &nodes{leaders: []string{"n2"}, onRead: func(key string) bool {
		if key != "k0" {
			return false
		}
		if refusals++; refusals > 3 {
			cancel()
		}
		return true
	}}
	l := n.load(t, "")
	l.FinalReads(ctx)
	require.NotEmpty(t, n.finals)
}
