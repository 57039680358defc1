package harness

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
)

// SidecarPrograms are those that the services of WithSidecars run.
var SidecarPrograms = []string{"sh", "sleep", "redis-server", "redis-cli"}

// WithSidecars returns a project, not yet locked, whose node store is in the network namespace of main, as side and a
// job are. Main, side and other each log how their connections to peer end, and when they cannot write a file.
// Its Compose file has the word IMAGE.
func WithSidecars(t *testing.T) *Project {
	t.Helper()
	testenv.NeedWorlds(t)
	testenv.NeedProgram(t, "redis-server")
	p := NewProject(t)
	p.Write("compose.yaml", `x-redis: &redis
  image: IMAGE
  x-thesis: {program: redis-server}
  entrypoint: [redis-server, --protected-mode, "no", --save, ""]
  healthcheck: {test: [CMD, redis-cli, ping]}
x-caller: &caller
  image: IMAGE
  x-thesis: {program: sh}
  entrypoint:
    - sh
    - -c
    - >-
      read name </proc/sys/kernel/hostname; echo "on $$name";
      while sleep 0.1; do echo >/data/$$((n += 1)) && echo wrote; done &
      while sleep 0.1; do redis-cli -h peer blpop nothing 0; done
  volumes: [/data]
  depends_on: {peer: {condition: service_healthy}}
services:
  main: {<<: *caller, hostname: pod}
  side: {<<: *caller, network_mode: "service:main", container_name: beside}
  other: *caller
  peer: *redis
  store: {<<: *redis, network_mode: "container:beside"}
  job:
    image: IMAGE
    x-thesis: {program: redis-cli, job: true}
    entrypoint: [redis-cli, -h, 127.0.0.1, ping]
    network_mode: service:main
    depends_on: {store: {condition: service_healthy}}
`)
	p.Write("thesis.yaml", `version: 1
nodes: [store]
client: {type: redis, port: 6379}
workload: {clients: 2, keys: 1, rate: 100}
profiles:
  default: {worlds: 1, duration: 100ms, scenario: network.js}
  disk: {worlds: 1, duration: 100ms, scenario: {file: disk.js, kinds: [disk.full]}}
groups: {pod: [main, side]}
`)
	p.Write("network.js", `const reset = thesis.inject("net.reset(side)");
for (const on of ["main", "side"]) thesis.waitForLog("Connection reset by peer", {on});
thesis.heal(reset);
thesis.inject("proc.kill(main)");
`)
	p.Write("disk.js", `for (const [full, spared] of [["side", "main"], ["main", "side"]]) {
  const since = thesis.inject("disk.full(" + full + ")");
  thesis.waitForLog("No space left", {on: full, since});
  for (let i = 0; i < 3; i++) thesis.waitForLog("wrote", {on: spared, ...(i ? {} : {since})});
  thesis.heal(since);
}
`)
	return p
}

// RequireANetworkFaultFallsOnSidecars runs the default profile of WithSidecars.
func RequireANetworkFaultFallsOnSidecars(t *testing.T, p *Project, backend string) {
	t.Helper()
	c := p.Thesis(0, "run", "--json", "--backend", backend)
	v := c.Verdict()
	assert.Contains(t, c.Err.String(), "net.reset(side,main,store) in effect")
	faults := p.Result(v.Run, "world-0001").Faults
	require.Len(t, faults, 2)
	assert.Equal(t, []string{"side", "main", "store"}, faults[0].Services)
	assert.Equal(t, []string{"main"}, faults[1].Services)
	log := func(service string) string {
		text, err := p.Bundle(v.Run).ReadFile("world-0001/logs/" + service + ".log")
		require.NoError(t, err)
		return string(text)
	}
	assert.Regexp(t, "^on pod\n", log("side"))
	assert.Equal(t, "PONG\n", log("job"))
	assert.NotContains(t, log("other"), "reset")
}
