package compose

import (
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/system"
)

// project writes a compose.yaml, and the files that follow it as in a txtar archive.
func project(t testing.TB, text string) string {
	t.Helper()
	dir := filepath.Join(realPath(t.TempDir()), "shop")
	archive := txtar.Parse([]byte(strings.TrimPrefix(text, "\n")))
	for _, f := range append(archive.Files, txtar.File{Name: "compose.yaml", Data: archive.Comment}) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, f.Name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, f.Name), f.Data, 0o644))
	}
	return dir
}

func load(t *testing.T, text string) system.System {
	t.Helper()
	sys, err := Load(t.Context(), Options{Dir: project(t, text)})
	require.NoError(t, err)
	return sys
}

func TestService(t *testing.T) {
	sys := load(t, `
version: "3.8"
services:
  init:
    image: tools
  db:
    image: db:1
    x-thesis: {program: ./bin/db, logs: /var/log/*.log}
    hostname: primary
    container_name: shop-db
    entrypoint: db serve
    command: [--dir, "${PWD}/x"]
    environment: {B: "2", A: 1, NEVER_SET_ANYWHERE: }
    user: "999:998"
    working_dir: /srv
    restart: on-failure:3
    ports: ["15432:5432", "53:53/udp"]
    expose: [8008]
    volumes: [data:/data]
    ulimits: {nofile: {soft: 10, hard: 20}, memlock: -1}
    healthcheck: {test: db ping, timeout: 2s, interval: 1h}
    depends_on: {init: {condition: service_completed_successfully}}
volumes: {data: }
`)
	require.Equal(t, system.Service{
		Name: "db", Hostname: "primary", Origin: "compose.yaml:5", Image: "db:1", Pull: system.PullMissing, Program: "./bin/db",
		Entrypoint: []string{"db", "serve"}, Command: []string{"--dir", sys.Dir + "/x"}, Env: []string{"A=1", "B=2"},
		User: "999:998", WorkingDir: "/srv", Restart: true, Ports: []int{5432, 8008}, Logs: []string{"/var/log/*.log"},
		Addresses: []system.Address{{Prefix: netip.MustParsePrefix("10.77.0.2/24"), Names: []string{"primary", "db", "shop-db"}}},
		Mounts:    []system.Mount{{Kind: system.MountVolume, Source: "data", Target: "/data"}},
		DependsOn: []system.Dependency{{Service: "init", Condition: system.Completed}},
		Health:    &system.Health{Command: []string{"/bin/sh", "-c", "db ping"}, Timeout: 2 * time.Second},
		Sandbox:   system.Sandbox{Ulimits: []system.Ulimit{{Name: "memlock", Soft: -1, Hard: -1}, {Name: "nofile", Soft: 10, Hard: 20}}},
	}, sys.Services[0])
	require.True(t, sys.Services[1].Job)
	require.Nil(t, sys.Services[1].Command)
	require.Equal(t, []system.Volume{{Name: "data"}}, sys.Volumes)
	require.NoError(t, sys.Check(system.Docker))
	require.ErrorContains(t, sys.Check(system.Embedded), "compose.yaml:3: service init has no x-thesis.program")
}
