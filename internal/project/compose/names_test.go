package compose

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/system"
)

const manyNames = `
name: depot
services:
  ask:
    image: x
    hostname: asker
    domainname: dom.test
    links: ["multi:linked", "rep:replink"]
    extra_hosts: [extra=192.0.2.1, "outer:host-gateway"]
    dns_search: [a.test, b.test]
    dns_opt: ["timeout:1"]
    networks: [front, back, inner]
  hidden: {image: x, networks: [other]}
  multi:
    image: x
    hostname: myhost
    container_name: given
    networks: {front: {aliases: [nick]}, back: {}, inner: {}}
  picky: {image: x, dns_search: ., dns_opt: ["ndots:2"], networks: {back: {}, inner: {gw_priority: 1}}}
  rep: {image: x, scale: 2, networks: [front]}
networks:
  front: {name: z.z, ipam: {config: [{subnet: 10.0.1.0/24}]}}
  back: {ipam: {config: [{subnet: 10.0.2.0/24}]}}
  inner: {name: aaa, internal: true, ipam: {config: [{subnet: 10.0.3.0/24}]}}
  other: {ipam: {config: [{subnet: 10.0.4.0/24}]}}
`

// But for rep-2, these are the answers of Docker 28.
func TestNamesResolveAsUnderDocker(t *testing.T) {
	sys := load(t, manyNames)
	ask := named(t, sys, "ask")
	for want, names := range map[string]string{
		"[10.0.1.3]":          "multi.z.z myhost.z.z given.z.z nick nick.z.z. linked.z.z",
		"[10.0.2.3]":          "multi MULTI multi. multi.depot_back myhost given linked multi-1",
		"[10.0.3.3]":          "multi.aaa",
		"[10.0.1.4 10.0.1.5]": "rep rep.z.z",
		"[10.0.1.4]":          "replink",
		"[10.0.1.5]":          "depot-rep-2 depot-rep-2.z.z rep-2",
		"[]":                  "nick.depot_back hidden hidden.depot_other multi.z multi.back z.z .z.z . extra",
	} {
		for name := range strings.FieldsSeq(names) {
			require.Equal(t, want, fmt.Sprint(sys.Resolve(ask, name)), name)
		}
	}
	picky := named(t, sys, "picky")
	require.Equal(t, "[10.0.3.3]", fmt.Sprint(sys.Resolve(picky, "multi")), "gw_priority comes first")
	require.Empty(t, sys.Resolve(picky, "linked"), "a link is one service's own")
	for addr, want := range map[string]string{
		"10.0.1.3": "given.z.z", "10.0.2.2": "depot-ask-1.depot_back", "10.0.4.2": "", "10.0.1.99": "",
	} {
		require.Equal(t, want, sys.NameAt(ask, netip.MustParseAddr(addr)), addr)
	}
	for name, want := range map[string]string{
		"hidden.depot_other": "[10.0.4.2]", "multi.aaa": "[10.0.3.3]", "myhost": "[10.0.2.3]",
		"rep": "[10.0.1.4 10.0.1.5]",
	} {
		require.Equal(t, want, fmt.Sprint(sys.Resolve(system.Client, name)), name)
	}
}

func TestNameFiles(t *testing.T) {
	sys := load(t, manyNames)
	files := sys.NameFiles(named(t, sys, "ask"))
	require.Equal(t, "nameserver 127.0.0.11\nsearch a.test b.test\noptions timeout:1 ndots:0\n", files["resolv.conf"])
	_, own, _ := strings.Cut(files["hosts"], "ip6-allrouters\n")
	require.Equal(t, "192.0.2.1\textra\n10.0.2.1\touter\n"+
		"10.0.2.2\tasker.dom.test asker\n10.0.1.2\tasker.dom.test asker\n10.0.3.2\tasker.dom.test asker\n", own)
	require.Contains(t, fmt.Sprint(sys.Notes), "service ask: outer resolves, but nothing answers there")
	require.Equal(t, "nameserver 127.0.0.11\noptions ndots:2\n", sys.NameFiles(named(t, sys, "picky"))["resolv.conf"])
	require.Equal(t, files, sys.NameFiles(system.Service{Name: "side", NetworkOf: "ask"}))
}

func TestOnlyServersInsideTheWorldAreAsked(t *testing.T) {
	sys := load(t, `
services:
  a: {image: x, dns: [192.0.2.1, 10.77.0.1, 127.0.0.11, 10.77.0.3, 10.77.0.99, 127.0.0.1, "::1", 10.77.0.2]}
  b: {image: x, dns: 192.0.2.1}
`)
	require.Equal(t, "[10.77.0.3 127.0.0.1 ::1]", fmt.Sprint(sys.Services[0].Resolver.Servers))
	require.Zero(t, sys.Services[1].Resolver)
}

func TestTheProjectsNameIsNoPartOfItsEssence(t *testing.T) {
	essence, err := json.Marshal(load(t, manyNames).Essence())
	require.NoError(t, err)
	require.NotContains(t, string(essence), "depot")
	require.Contains(t, string(essence), `{"Prefix":"10.0.4.2/24","Names":["hidden"],"Generated":""}`, "as released")
	require.Contains(t, string(essence), `"10.0.2.3 linked","10.0.1.4 replink","10.0.1.5 replink"]`, "as released")
}
