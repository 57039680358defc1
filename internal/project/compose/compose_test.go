package compose

import (
	"bytes"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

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
		Unset: []string{"NEVER_SET_ANYWHERE"}, User: "999:998", WorkingDir: "/srv", Restart: true, Ports: []int{5432, 8008}, Logs: []string{"/var/log/*.log"},
		Published:  []system.Published{{Port: 15432, Target: 5432, Count: 1}, {Port: 53, Target: 53, Count: 1, UDP: true}},
		Addresses:  []system.Address{{Prefix: netip.MustParsePrefix("10.77.0.2/24"), Names: []string{"primary", "db", "shop-db"}, Network: "shop_default", Container: "shop-db"}},
		Mounts:     []system.Mount{{Kind: system.MountVolume, Source: "data", Target: "/data"}},
		DependsOn:  []system.Dependency{{Service: "init", Condition: system.Completed}},
		Health:     &system.Health{Command: []string{"/bin/sh", "-c", "db ping"}, Timeout: 2 * time.Second},
		HealthPace: system.HealthPace{Interval: time.Hour},
		Lifecycle:  system.Lifecycle{OnFailure: true, Attempts: 3},
		Sandbox:    system.Sandbox{Ulimits: []system.Ulimit{{Name: "memlock", Soft: -1, Hard: -1}, {Name: "nofile", Soft: 10, Hard: 20}}},
	}, sys.Services[0])
	require.True(t, sys.Services[1].Job)
	require.Nil(t, sys.Services[1].Command)
	require.Equal(t, []system.Volume{{Name: "data"}}, sys.Volumes)
	require.NoError(t, sys.Unmet(onDocker))
	require.NoError(t, sys.Unmet(onEmbedded))
	require.ErrorContains(t, sys.Unmet(onEmbedded&^system.Images), "compose.yaml:3: service init cannot run on this backend")
}

func TestAProgramIsNotGivenItsOwnName(t *testing.T) {
	const start = "services: {a: {image: x, x-thesis: {program: ./bin/db}, "
	sys := load(t, start+"command: /usr/bin/db --unsafe}}")
	require.ErrorContains(t, sys.Unmet(onEmbedded), "command begins with the program's name")
	require.NoError(t, sys.Unmet(onDocker))
	require.NoError(t, load(t, start+"entrypoint: [db], command: db --unsafe}}").Unmet(onEmbedded))
}

func writeFile(t testing.TB, dir, name string, data []byte) {
	t.Helper()
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o644))
}

func named(t *testing.T, sys system.System, name string) system.Service {
	t.Helper()
	require.Contains(t, sys.Names(), name)
	return sys.Services[slices.Index(sys.Names(), name)]
}

const spread = `
include: [sub/more.yaml]
services:
  a:
    extends: {file: base/base.yaml, service: base}
    ports: ["80:80"]
    privileged: true
    env_file: [a.env, {path: absent.env, required: false}, {path: raw.env, format: raw}]
    environment:
      OWN: café
      LAYERS: ${FROM_PROFILE}/${FROM_PROCESS}/${FROM_DOT}/${UNSET:-default}/${UNSET:+x${UNSET}}/$$literal
      FROM_DOT:
    command:
      - |
        one
        two
-- compose.override.yaml --
services:
  a:
    privileged: !reset null
    ports: !override ["81:81"]
    x-thesis: {job: true}
-- .env --
FROM_PROFILE=dot
FROM_PROCESS=dot
export FROM_DOT="dot" # comment
-- a.env --
OWN=loses
FILE='a b'
DERIVED=${FILE}/${FROM_DOT}
-- raw.env --
RAW="$x" # kept
-- base/base.yaml --
services:
  base:
    image: base
    volumes: ["./conf:/conf:ro"]
    x-thesis: {program: kv}
-- base/conf --
-- sub/more.yaml --
services:
  b:
    image: b:${TAG}
    build: .
-- sub/.env --
TAG=7
`

func TestSeveralFiles(t *testing.T) {
	t.Setenv("FROM_PROFILE", "process")
	t.Setenv("FROM_PROCESS", "process")
	dir := project(t, spread)
	sys, err := Load(t.Context(), Options{Dir: dir, Env: map[string]string{"FROM_PROFILE": "profile"}})
	require.NoError(t, err)
	a, b := named(t, sys, "a"), named(t, sys, "b")
	require.Equal(t, []string{
		"DERIVED=a b/dot", "FILE=a b", "FROM_DOT=dot", "LAYERS=profile/process/dot/default//$literal", "OWN=café", `RAW="$x" # kept`,
	}, a.Env)
	require.Equal(t, []any{"base", "kv", true, []int{81}}, []any{a.Image, a.Program, a.Job, a.Ports})
	require.Equal(t, []system.Mount{{Kind: system.MountHost, Source: filepath.Join(dir, "base/conf"), Target: "/conf", ReadOnly: true}}, a.Mounts)
	require.Equal(t, []string{"b:7", "sub/more.yaml:2", filepath.Join(dir, "sub/Dockerfile")}, []string{b.Image, b.Origin, b.Build.Dockerfile})

	_, err = Load(t.Context(), Options{Dir: dir, Files: []string{"compose.yaml"}})
	require.ErrorContains(t, err, "privileged", "a list of files leaves the override out")
	_, err = Load(t.Context(), Options{Dir: filepath.Join(dir, "sub")})
	require.ErrorContains(t, err, "no Compose file in", "the look-up never goes above the project")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	crlf := func(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")) }
	utf16 := func(order unicode.Endianness) func([]byte) []byte {
		return func(text []byte) []byte {
			encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes(crlf(text))
			require.NoError(t, err)
			return encoded
		}
	}
	for name, save := range map[string]func([]byte) []byte{
		"CRLF":          crlf,
		"BOM":           func(text []byte) []byte { return append([]byte("\ufeff"), text...) },
		"no line end":   func(text []byte) []byte { return bytes.TrimSuffix(append(text, "# end\n"...), []byte("\n")) },
		"UTF-16 little": utf16(unicode.LittleEndian),
		"UTF-16 big":    utf16(unicode.BigEndian),
	} {
		dir := project(t, spread)
		clean, err := Load(t.Context(), Options{Dir: dir})
		require.NoError(t, err)
		for _, file := range strings.Fields("compose.yaml compose.override.yaml .env a.env raw.env base/base.yaml sub/more.yaml") {
			text, err := os.ReadFile(filepath.Join(dir, file))
			require.NoError(t, err)
			writeFile(t, dir, file, save(text))
		}
		saved, err := Load(t.Context(), Options{Dir: dir})
		require.NoError(t, err, name)
		require.Equal(t, clean, saved, name)
	}
}

func TestChoosingServices(t *testing.T) {
	dir := project(t, `
services:
  db: {image: db, deploy: {replicas: 2}}
  off: {image: x, scale: 0}
  app: {image: app, depends_on: {db: {condition: service_started}, off: {condition: service_started},
    watch: {condition: service_healthy}, debug: {condition: service_started, required: false}}}
  watch: {image: "${UNSET:?}", privileged: true, env_file: absent.env, volumes: [outer:/x]}
  debug: {image: x, profiles: [tools]}
volumes: {outer: {external: true}}
`)
	opts := Options{Dir: dir, LeaveOut: []string{"watch"}}
	sys, err := Load(t.Context(), opts)
	require.NoError(t, err)
	require.Equal(t, []string{"app", "db-1", "db-2"}, sys.Names())
	require.Equal(t, []system.Dependency{{Service: "db-1", Condition: system.Started}, {Service: "db-2", Condition: system.Started}}, sys.Services[0].DependsOn)
	require.Equal(t, []string{"db-2", "db"}, sys.Services[2].Addresses[0].Names)

	for _, with := range []Options{{Profiles: []string{"tools"}}, {Env: map[string]string{"COMPOSE_PROFILES": "other,tools"}}} {
		with.Dir, with.LeaveOut = dir, opts.LeaveOut
		sys, err = Load(t.Context(), with)
		require.NoError(t, err)
		require.Contains(t, sys.Names(), "debug")
	}
	for want, wrong := range map[string]Options{
		"UNSET":                  {Dir: dir},
		`(did you mean "watch"?`: {Dir: dir, LeaveOut: []string{"wach"}},
		`(did you mean "tools"?`: {Dir: dir, Profiles: []string{"tool"}},
	} {
		_, err = Load(t.Context(), wrong)
		require.ErrorContains(t, err, want)
	}
}

func TestNetworks(t *testing.T) {
	sys := load(t, `
services:
  a:
    image: x
    domainname: example.test
    links: ["b:bee"]
    extra_hosts: ["far=192.0.2.1"]
    networks: {back: {aliases: [first]}, front: }
  b: {image: x, networks: {back: {ipv4_address: 10.77.0.2}}}
  c: {image: x, networks: [front]}
  d: {image: x, networks: {outer: {ipv4_address: 172.20.0.9}}}
  e: {image: x, networks: {outer: {ipv4_address: 172.20.1.9}}}
  f: {image: x, network_mode: none}
networks:
  back: {ipam: {config: [{subnet: 10.77.0.0/23, aux_addresses: {router: 10.77.0.3}}]}}
  front: {driver: bridge}
  outer: {external: true}
`)
	addresses := map[string]string{}
	for _, svc := range sys.Services {
		addresses[svc.Name] = fmt.Sprint(svc.Prefixes())
	}
	require.Equal(t, map[string]string{
		"a": "[10.77.0.4/23 10.77.3.2/24]", "b": "[10.77.0.2/23]", "c": "[10.77.3.3/24]",
		"d": "[172.20.0.9/23]", "e": "[172.20.1.9/23]", "f": "[10.77.2.2/24]",
	}, addresses)
	require.Equal(t, []string{"192.0.2.1 far", "10.77.0.2 bee"}, sys.Services[0].ExtraHosts)
	for _, name := range []string{"a.example.test", "a", "first", "shop-a-1"} {
		require.Equal(t, "[10.77.0.4]", fmt.Sprint(sys.Resolve(named(t, sys, "b"), name)), name)
	}
	require.Empty(t, sys.Resolve(named(t, sys, "c"), "first"))
}

func TestStorage(t *testing.T) {
	t.Setenv("TOKEN", "t0")
	sys := load(t, `
services:
  wipe:
    image: x
    volumes: [./data:/all]
    x-thesis: {binds: {/all: fresh}}
  db:
    image: x
    volumes:
      - ./data/db:/data
      - ./data/key.pem:/key.pem:ro
      - ./db.conf:/etc/db.conf
      - ./logs:/logs
      - /scratch
      - {type: tmpfs, target: /fast, tmpfs: {size: 1m, mode: 0o700}}
    tmpfs: ["/run:size=2m"]
    configs: [{source: inline, target: /etc/inline, mode: 0o400, uid: "7"}]
    secrets: [token, key]
  app:
    image: x
    volumes: [.:/app, "shared:/shared:nocopy", hostly:/hostly]
    x-thesis: {binds: {/app: seed}}
  backup:
    image: x
    volumes_from: ["wipe:ro"]
    volumes: ["./logs:/seen:ro"]
volumes:
  shared:
  hostly: {driver_opts: {type: none, o: bind, device: ./logs}}
configs: {inline: {content: "token=${TOKEN}"}}
secrets: {token: {environment: TOKEN}, key: {file: ./data/key.pem}}
-- data/db/wal --
-- data/key.pem --
-- db.conf --
-- logs/.gitkeep --
`)
	var mounts []string
	for _, svc := range sys.Services {
		for _, m := range svc.Mounts {
			line := fmt.Sprint(svc.Name, " ", m.Target, " ", m.Kind, " ", strings.TrimPrefix(m.Source, sys.Dir), " ", m.Subpath, m.Options)
			mounts = append(mounts, strings.Join(strings.Fields(line+map[bool]string{true: " ro"}[m.ReadOnly]), " "))
		}
	}
	require.Equal(t, []string{
		"app /app volume bind-app-app",
		"app /app/data volume bind-wipe-all",
		"app /app/logs volume bind-app-hostly",
		"app /hostly volume bind-app-hostly",
		"app /shared volume shared",
		"backup /all volume bind-wipe-all ro",
		"backup /seen volume bind-app-hostly ro",
		"db /data volume bind-wipe-all db",
		"db /etc/db.conf volume bind-app-app db.conf",
		"db /etc/inline volume db-etc-inline ro",
		"db /fast tmpfs size=1048576,mode=700",
		"db /key.pem host /data/key.pem ro",
		"db /logs volume bind-app-hostly",
		"db /run tmpfs size=2m",
		"db /run/secrets/key host /data/key.pem ro",
		"db /run/secrets/token volume db-run-secrets-token ro",
		"db /scratch volume db-scratch",
		"wipe /all volume bind-wipe-all",
	}, mounts)
	folder := func(rel, host string) system.Folder {
		info, err := os.Stat(filepath.Join(sys.Dir, host))
		require.NoError(t, err)
		return system.Folder{Path: rel, Mode: info.Mode().Perm(), UID: max(os.Getuid(), 0), GID: max(os.Getgid(), 0)}
	}
	require.Equal(t, []system.Volume{
		{Name: "bind-app-app", Seed: sys.Dir},
		{Name: "bind-app-hostly", Folders: []system.Folder{folder("", "logs")}},
		{Name: "bind-wipe-all", Folders: []system.Folder{folder("", "data"), folder("db", "data/db")}},
		{Name: "db-etc-inline", File: &system.File{Content: "token=t0", Mode: 0o400, UID: 7}},
		{Name: "db-run-secrets-token", File: &system.File{Content: "t0", Mode: 0o444}},
		{Name: "db-scratch"},
		{Name: "shared"},
	}, sys.Volumes)
}

func TestBuildAndLimits(t *testing.T) {
	t.Setenv("GIVEN", "g")
	sys := load(t, `
services:
  a:
    build: {context: src, dockerfile: ci/Dockerfile, target: run, args: [A=1, GIVEN, UNSET], network: host}
    platform: linux/amd64
    pull_policy: never
    privileged: false
    init: true
    read_only: true
    shm_size: 1m
    cap_add: [IPC_LOCK]
    security_opt: ["seccomp:profile.json", "label=disable"]
    sysctls: [net.core.somaxconn=512]
    healthcheck: {test: [NONE]}
    deploy: {resources: {limits: {cpus: "0.1", memory: 2m}}, restart_policy: {condition: on-failure}}
-- src/ci/Dockerfile --
-- profile.json --
{}
`)
	a := sys.Services[0]
	require.Equal(t, &system.Build{
		Dir:     sys.Dir,
		Context: filepath.Join(sys.Dir, "src"), Dockerfile: filepath.Join(sys.Dir, "src/ci/Dockerfile"), Target: "run",
		Args: map[string]string{"A": "1", "GIVEN": "g"}, Network: "host", ExtraHosts: []string{},
		Platform: "linux/amd64", Hidden: map[string]string{"g": "GIVEN"},
	}, a.Build)
	require.Equal(t, system.Sandbox{
		Init: true, ReadOnly: true, ShmSize: 1 << 20, CapAdd: []string{"IPC_LOCK"}, SecurityOpt: []string{"seccomp={}\n", "label=disable"},
		Sysctls: map[string]string{"net.core.somaxconn": "512"}, NanoCPUs: 1e8, Memory: 2 << 20,
	}, a.Sandbox)
	require.Equal(t, []any{"linux/amd64", system.PullNever, true, true}, []any{a.Platform, a.Pull, a.NoHealth, a.Restart})
	require.NoError(t, sys.Unmet(onDocker))
}

func TestEssenceIsTheSameInEveryCheckout(t *testing.T) {
	const text = one + "    volumes: [./data:/data]\n"
	here := load(t, text)
	elsewhere := filepath.Join(t.TempDir(), "other")
	require.NoError(t, os.MkdirAll(filepath.Join(elsewhere, "data"), 0o700))
	writeFile(t, elsewhere, "compose.yaml", []byte("# a comment\n"+text))
	there, err := Load(t.Context(), Options{Dir: elsewhere})
	require.NoError(t, err)
	there.Dir = here.Dir
	require.Equal(t, here.Essence(), there.Essence())
	require.NotEqual(t, here, there)
}

func TestComposeFileVariable(t *testing.T) {
	dir := project(t, one+`-- .env --
COMPOSE_PATH_SEPARATOR=,
COMPOSE_FILE=deploy/b.yaml,c.yaml
-- deploy/.env --
TAG=beside
-- deploy/b.yaml --
services: {b: {image: "x:$TAG"}}
-- c.yaml --
services: {c: {image: x}}
`)
	require.Equal(t, []string{"deploy/b.yaml", "c.yaml"}, Find(dir))
	sys, err := Load(t.Context(), Options{Dir: dir})
	require.NoError(t, err)
	require.Equal(t, []string{"b", "c"}, sys.Names())
	require.Equal(t, "x:beside", sys.Services[0].Image)
}

func TestSeedLimit(t *testing.T) {
	dir := project(t, one+"    volumes: [./d:/d]\n    x-thesis: {binds: {/d: seed}}\n-- d/sparse --\n")
	require.NoError(t, os.Truncate(filepath.Join(dir, "d/sparse"), maxSeed))
	_, err := Load(t.Context(), Options{Dir: dir})
	require.NoError(t, err)
	writeFile(t, dir, "d/more", []byte("x"))
	_, err = Load(t.Context(), Options{Dir: dir})
	require.ErrorContains(t, err, "compose.yaml:4: service a: ./d is larger than 1 GiB")
}
