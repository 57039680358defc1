package compose

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

func TestASidecarHasTheNetworkOfWhatItNames(t *testing.T) {
	sys := load(t, `
services:
  web: {image: x, scale: 2, sysctls: {net.a: "1"}}
  first: {image: x, network_mode: "service:web", container_name: one, sysctls: {net.b: "2", kernel.sem: "3"}}
  second: {image: x, network_mode: "container:shop-web-2"}
  chained: {image: x, network_mode: "container:one", x-thesis: {job: true}}
`)
	for name, want := range map[string][2]string{
		"first": {"web-1", "web-1"}, "second": {"web-2", "web-2"}, "chained": {"web-1", "first"},
	} {
		svc := named(t, sys, name)
		assert.Equal(t, want[0], svc.NetworkOf, name)
		assert.Equal(t, want[0], svc.Hostname, name)
		assert.Empty(t, svc.Addresses, name)
		assert.Contains(t, svc.DependsOn, system.Dependency{Service: want[1], Condition: system.Started}, name)
	}
	assert.Equal(t, map[string]string{"net.a": "1", "net.b": "2"}, named(t, sys, "web-1").Sysctls)
	assert.Equal(t, map[string]string{"net.a": "1"}, named(t, sys, "web-2").Sysctls)
	assert.Equal(t, map[string]string{"kernel.sem": "3"}, named(t, sys, "first").Sysctls)
	assert.Contains(t, sys.NotesOn(system.Images),
		"compose.yaml:3: service first shares the network of web-1, so a network fault on either falls on both")
}

func TestASidecarThatDockerWouldRefuseIsRefused(t *testing.T) {
	const services = "services:\n  b: {image: x, container_name: bee}\n  a:\n    image: x\n    container_name: ay\n"
	const onB = "    network_mode: service:b\n"
	for more, want := range map[string]string{
		onB + "    ports: ['80:80']": "compose.yaml:7: service a shares the network of b, " +
			"so as under Docker it can have no ports",
		onB + "    expose: [80]":              "can have no expose",
		onB + "    hostname: h":               "can have no hostname",
		onB + "    dns: 10.0.0.1":             "can have no dns",
		onB + "    extra_hosts: [h=10.0.0.1]": "can have no extra_hosts",
		onB + "    links: [b]":                "can have no links",
		onB + "    networks: [default]":       "has both network_mode and networks",
		"    network_mode: service:c":         `the unknown service "c"`,
		"    network_mode: container:b":       `compose.yaml:6: service a: network_mode names the container "b"`,
		"    network_mode: service:a":         "a -> a",
		"    network_mode: container:ay":      "a -> a",
		"    network_mode: container:shop-c-1\n  c: {image: x, network_mode: 'container:ay'}": "a -> c -> a",
		"    network_mode: service:c\n  c: {image: x, scale: 0}": "compose.yaml:6: " +
			"service a shares the network of c, which does not run",
	} {
		_, err := Load(t.Context(), Options{Dir: project(t, services+more+"\n")})
		require.ErrorContains(t, err, want, more)
		assert.Equal(t, schema.ConfigInvalid, schema.ReasonOf(err, schema.InternalError).Code)
	}
}
