package aim

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/fault"
	"github.com/thesis/thesis/internal/system"
)

func TestTheOtherEndOfALinkWithTheClientsIsAnyTarget(t *testing.T) {
	for target, want := range map[string][]string{
		"n1->clients": {"n1"}, "clients->pair": {"n1 n2"}, "all<->clients": {"n1 n2 n3 n4"},
		"clients<->any(1:dcs)": dcs, "role:leader->clients": {""},
	} {
		assert.Equal(t, want, outcomes(t, "net.loss("+target+")@1s..2s"), target)
	}
	alone := Scope{Nodes: []string{"db"}, Services: []string{"db"}}
	_, _, err := alone.Resolve(parse(t, "net.partition(db->clients)@1s..2s"), 1)
	assert.NoError(t, err)
}

func TestAServiceCalledClientsKeepsItsName(t *testing.T) {
	named := scope
	named.Services = append(slices.Clone(scope.Services), "clients")
	resolved, _, err := named.Resolve(parse(t, "net.loss(clients<->n1)@1s..2s"), 1)
	require.NoError(t, err)
	assert.Equal(t, []string{"clients", "n1"}, resolved[0].Services)
	assert.True(t, fault.TargetOf(resolved[0].String(), resolved[0].Services).IsLink())
}

func TestMistakesInALinkWithTheClients(t *testing.T) {
	grouped, driven := scope, scope
	grouped.Groups, driven.Driven = map[string][]string{"clients": dcs}, true
	for _, c := range []struct {
		scope       Scope
		fault, says string
	}{
		{scope, "proc.kill(n1->clients)", "not on a link"},
		{scope, "net.readdress(role:leader->clients)", "not on a link"},
		{scope, "net.loss(clients)", "write all<->clients"},
		{scope, "net.loss(n1->client)", `did you mean "clients"`},
		{scope, "net.loss(n9->clients)", `is called "n9"`},
		{scope, "net.loss(n1->clients, direction=in)", "its own direction"},
		{scope, "net.partition(n1->clients, clients=home)", "takes no clients=home"},
		{scope, "net.partition(all->clients, shape=ring)", "aim it at all"},
		{grouped, "net.loss(n1->clients)", "clients is a group"},
		{grouped, "net.loss(role:leader->clients)", "a group is called clients"},
		{driven, "net.loss(n1->clients)", "no driver runs from the project"},
	} {
		_, _, err := c.scope.Resolve(parse(t, c.fault+"@1s..2s"), 1)
		assert.ErrorContains(t, err, c.says, c.fault)
	}
}

func TestAReaddressTakesAWholeNamespaceAndNoStaticAddress(t *testing.T) {
	s := scope
	s.Sharing = fault.Sharing{"n1": "n1", "proxy": "n1"}
	resolved, _, err := s.Resolve(parse(t, "net.readdress(n1)@1s..2s"), 1)
	require.NoError(t, err)
	assert.Equal(t, []string{"n1", "proxy"}, resolved[0].Services)
	both := []string{"proc.kill(proxy)@1s..2s", "net.readdress(n1)@1s..2s"}
	for range 2 {
		_, _, err = s.Resolve(parse(t, both...), 1)
		assert.ErrorContains(t, err, "it overlaps", both)
		slices.Reverse(both)
	}

	address := netip.MustParsePrefix("10.0.0.2/24")
	s.System = system.System{
		Subnets:  []system.Subnet{{Prefix: address.Masked(), Pool: address.Masked()}},
		Services: []system.Service{{Name: "n4", Addresses: []system.Address{{Prefix: address, Static: true}}}},
	}
	for _, target := range []string{"n4", "role:leader", "minority"} {
		_, _, err = s.Resolve(parse(t, "net.readdress("+target+")@1s..2s"), 1)
		assert.ErrorContains(t, err, "n4 has the static ipv4_address 10.0.0.2", target)
	}
}
