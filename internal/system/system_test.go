package system

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
)

// Otherwise the reads "at" a node that is cut off would be served by a healthy one.
func TestToClientsANodesNameMeansThatNode(t *testing.T) {
	at := func(prefix string, names ...string) []Address {
		return []Address{{Prefix: netip.MustParsePrefix(prefix), Names: names}}
	}
	sys := System{Services: []Service{
		{Name: "a", Addresses: at("10.0.0.2/24", "b", "a", "first")},
		{Name: "b", Addresses: at("10.0.0.3/24", "b")},
		{Name: "c", Addresses: at("10.0.0.4/24", "third")},
	}}
	for host, want := range map[string]string{"a": "a", "b": "b", "c": "c", "first": "a", "10.0.0.3": "b", "d": ""} {
		service, _, _ := sys.Lookup(host)
		assert.Equal(t, want, service, host)
	}
	a, b := netip.MustParseAddr("10.0.0.2"), netip.MustParseAddr("10.0.0.3")
	assert.Equal(t, []netip.Addr{b}, sys.Resolve(Client, "b"))
	assert.Equal(t, []netip.Addr{a, b}, sys.Resolve(sys.Services[2], "b"))
}
