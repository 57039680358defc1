package compose

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/sirupsen/logrus"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// one starts a file whose fourth line is the next key of service a.
const one = "services:\n  a:\n    image: x\n"

const secret = "hunter2"

// mistakes pairs each project with the start of its message.
var mistakes = [][2]string{
	{"", "compose.yaml:1: the file is empty"},
	{"- a\n", "compose.yaml:1: a Compose file must be a mapping"},
	{"services: {}\n", "compose.yaml:1: no service would run"},
	{"name: x\nservices: [a]\n", "compose.yaml:2: services: "},
	{"services:\n  a:\n", "compose.yaml:2: services.a: must be a mapping"},
	{"services:\n  a: {hostname: b}\n", "compose.yaml:2: service a has nothing to run"},
	{"a:\n  image: x\n", `compose.yaml:1: the service "a" is outside services`},
	{one + "    b:\n      image: y\n", `compose.yaml:4: the service "b" is inside another service`},
	{one + "\tuser: a\n", "compose.yaml:4: invalid YAML"},
	{one + "    user: a: b\n", "compose.yaml:4: invalid YAML"},
	{one + "    user: \"a\n", "compose.yaml:4: invalid YAML"},
	{one + "   user: a\n", "compose.yaml:4: invalid YAML"},
	{one + "    image: y\n", `compose.yaml:4: invalid YAML: mapping key "image" already defined`},
	{one + "    <<: *base\n", "compose.yaml:4: invalid YAML: unknown anchor"},
	{one + "    user: caf\xe9 x\n", "compose.yaml:4: invalid YAML"},
	{one + "    environent: {}\n", `compose.yaml:4: unknown key "environent" (did you mean "environment"?)`},
	{"x-a: &a\n  comand: x\n" + one + "    <<: *a\n", `compose.yaml:2: unknown key "comand" (did you mean "command"?)`},
	{one + "    volumes:\n      - {type: tmpfs, taget: /x}\n", `compose.yaml:5: unknown key "taget" (did you mean "target"?)`},
	{one + "volume: {}\n", `compose.yaml:4: unknown key "volume" (did you mean "volumes"?)`},
	{one + "    x-tesis: {job: true}\n", `compose.yaml:4: unknown key "x-tesis" (did you mean "x-thesis"?)`},
	{one + "    thesis: {job: true}\n", `compose.yaml:4: unknown key "thesis" (did you mean "x-thesis"?)`},
	{one + "x-thesis: {job: true}\n", "compose.yaml:4: x-thesis means nothing here"},
	{one + "    x-thesis: ./kv\n", "compose.yaml:4: x-thesis must be a mapping"},
	{one + "    x-thesis:\n      programm: x\n", `compose.yaml:5: unknown key "programm" in x-thesis (did you mean "program"?)`},
	{one + "    x-thesis:\n      program: [a, b]\n", "compose.yaml:5: x-thesis.program has the wrong type"},
	{one + "    x-thesis:\n      logs: db.log\n", `compose.yaml:5: service a: "db.log" is not an absolute path`},
	{one + "    ports: 80\n", "compose.yaml:4: services.a.ports: must be a"},
	{one + "    ports:\n      - 80\n      - 80:http\n", "compose.yaml:6: services.a.ports: invalid containerPort"},
	{one + "    healthcheck:\n      test: x\n      timeout: soon\n", "compose.yaml:6: services.a.healthcheck.timeout: "},
	{one + "    healthcheck:\n      test: [curl, x]\n", "compose.yaml:5: service a: healthcheck.test must be"},
	{one + "    command: sh -c 'x\n", "compose.yaml:4: services.a.command: "},
	{one + "    environment:\n      - A: b\n", "compose.yaml:5: services.a.environment.A: unexpected type mapping"},
	{one + "    working_dir: srv\n", "compose.yaml:4: service a: working_dir is not an absolute path"},
	{one + "    restart: allways\n", `compose.yaml:4: service a: unknown restart policy (did you mean "always"?)`},
	{one + "    ulimits: {nofiles: 5}\n", `compose.yaml:4: service a: unknown ulimit "nofiles" (did you mean "nofile"?)`},
	{one + "    ulimits: {nofile: {soft: 9, hard: 5}}\n", "compose.yaml:4: service a: the soft limit of nofile"},
	{one + "    sysctls: [vm.max_map_count=1]\n", "compose.yaml:4: service a: the sysctl vm.max_map_count would change the whole host"},
	{one + "    hostname: a b\n", `compose.yaml:4: service a: "a b" cannot be the name of a host`},

	{one + "    entrypoint: $UNSET/run x\n", "compose.yaml:4: the variable UNSET is not set"},
	{one + "    entrypoint: [$UNSET, x]\n", "compose.yaml:4: the variable UNSET is not set"},
	{one + "    x-thesis:\n      program: ${SECRET:-x}${UNSET}\n", "compose.yaml:5: the variable UNSET is not set"},
	{one + "    build: ./${UNSET:-${NEITHER}}\n", "compose.yaml:4: the variable NEITHER is not set"},
	{one + "    build:\n      target: $UNSET\n", "compose.yaml:5: the variable UNSET is not set"},
	{one + "    scale: $UNSET\n", "compose.yaml:4: the variable UNSET is not set"},
	{one + "    secrets: [s]\nsecrets:\n  s: {file: ./$UNSET}\n", "compose.yaml:6: the variable UNSET is not set"},
	{one + "    command: ${UNSET:?say so}\n", "compose.yaml:4: required variable UNSET is missing a value: say so"},
	{one + "    command: ${SECRET\n", "compose.yaml:4: a ${...} here"},
	{one + "    volumes:\n      - ${UNSET}:/data\n", "compose.yaml:5: the variable UNSET is not set"},
	{one + "    volumes:\n      - ${UNSET}/data:/data\n", "compose.yaml:5: the variable UNSET is not set"},
	{one + "    ports:\n      - 80:${SECRET}\n", `compose.yaml:5: services.a.ports: "80:${SECRET}" is not valid`},
	{one + "    ports:\n      - ${PAIR}\n", `compose.yaml:5: services.a.ports: "${PAIR}" is not valid`},
	{one + "    init: $SECRET\n", `compose.yaml:4: services.a.init: "$SECRET" is not valid`},
	{one + "    depends_on: [$SECRET]\n", `compose.yaml:4: service a depends on the unknown service "${SECRET}"`},
	{one + "    volumes: [$SECRET:/x]\n", `compose.yaml:4: service a uses the unknown volume "${SECRET}"`},
	{one + "    volumes: [$PAIR]\n", `compose.yaml:4: service a: cannot mount at`},
	{one + "    env_file: $SECRET.env\n", "compose.yaml:4: cannot read ${SECRET}.env"},
	{one + "-- .env --\nA=1\n\nB='hunter2\nC=2\n", ".env:3: this line is not NAME=value"},
	{one + "-- .env --\nA='x\ny'\nB!=hunter2\n", ".env:3: this line is not NAME=value"},
	{one + "    env_file: a.env\n-- a.env --\n# c\nA=hunter2${UNSET:?}\n", "a.env:2: required variable UNSET is missing"},
	{one + "    volumes: [$B:/x]\n-- .env --\nA=${UNSET}/a\nB=$A/b\n", "compose.yaml:4: the variable B is made of one that is not set, at .env:1"},

	{one + "    depends_on:\n      - a1\n", `compose.yaml:5: service a depends on the unknown service "a1" (did you mean "a"?)`},
	{one + "    depends_on: [b]\n  b:\n    image: x\n    depends_on: [a]\n", "compose.yaml:7: services wait for each other: a -> b -> a"},
	{one + "    volumes_from: [a]\n", "compose.yaml:4: services wait for each other: a -> a"},
	{one + "    depends_on:\n      b: {condition: healthy}\n  b: {image: x}\n", "compose.yaml:5: services.a.depends_on.b.condition: "},
	{one + "    depends_on: [b]\n  b: {image: x, profiles: [p]}\n", "compose.yaml:4: service a depends on b, which no enabled"},
	{one + "    depends_on: {b: {condition: service_healthy}}\n  b: {image: x, healthcheck: {disable: true}}\n", "compose.yaml:4: service a waits for b to be healthy, but its health check is disabled"},
	{one + "    extends: base\n  bases: {image: x}\n", `compose.yaml:4: service a extends the unknown service "base" (did you mean "bases"?)`},
	{one + "    extends: b\n  b: {extends: a}\n", "compose.yaml:4: service a extends itself"},
	{one + "    extends: {file: no.yaml, service: b}\n", "compose.yaml:4: cannot read the Compose file no.yaml"},
	{one + "    extends: {file: b.yaml, service: b}\n-- b.yaml --\nservices:\n  b:\n    pid: host\n", "b.yaml:3: service a: pid cannot be honoured"},
	{one + "include: [sub/b.yaml]\n-- sub/b.yaml --\nservices:\n  b:\n    imag: x\n", `sub/b.yaml:3: unknown key "imag"`},
	{one + "include: [sub/b.yaml]\n-- sub/b.yaml --\nservices:\n  b:\n    image: $UNSET\n", "sub/b.yaml:3: the variable UNSET"},
	{one + "include: [compose.yaml]\n", "compose.yaml:4: the included files include each other"},
	{one + "include: ['oci://localhost/x']\n", "compose.yaml:4: a Compose file cannot be fetched"},
	{one + "-- compose.override.yaml --\nservices:\n  a:\n    pid: host\n", "compose.override.yaml:3: service a: pid cannot be honoured"},
	{one + "    scale: 2\n    container_name: cc\n", "compose.yaml:4: service a: replicas cannot share a container_name"},
	{one + "    scale: 2000000000\n", "compose.yaml:4: a world holds at most 200 services"},
	{one + "    scale: -1\n", "compose.yaml:4: service a: scale and deploy.replicas are negative"},
	{one + "    scale: 2\n  a-1: {image: x}\n", "compose.yaml:5: a-1 is the name of both"},
	{one + "    container_name: cc\n  b: {image: x, container_name: cc}\n", "compose.yaml:5: services a and b have the same container_name"},
	{"services:\n  ..: {image: x}\n", `compose.yaml:2: ".." cannot be the name of a host`},

	{one + "    network_mode: host\n", "compose.yaml:4: service a: network_mode host cannot be honoured"},
	{one + "    networks: [bak]\nnetworks: {back: }\n", `compose.yaml:4: service a is on the unknown network "bak" (did you mean "back"?)`},
	{one + "    networks: [h]\nnetworks:\n  h: {name: host, external: true}\n", "compose.yaml:6: network h is the host's"},
	{one + "networks:\n  default:\n    ipam: {config: [{subnet: 198.18.1.0/24}]}\n", "compose.yaml:6: the subnet of network default overlaps 198.18.0.0/16"},
	{one + "networks:\n  default:\n    ipam: {config: [{subnet: 10.0.0.0}]}\n", "compose.yaml:6: network default has an invalid subnet"},
	{one + "    scale: 2\nnetworks:\n  default:\n    ipam: {config: [{subnet: 10.0.0.0/30}]}\n", "compose.yaml:7: network default has no address left for a-2"},
	{one + "    networks: [m, n]\nnetworks:\n  m: {ipam: {config: [{subnet: 10.0.0.0/8}]}}\n  n: {ipam: {config: [{subnet: 10.1.0.0/16}]}}\n", "compose.yaml:7: the subnet of network n overlaps another"},
	{one + "    networks: {default: {ipv4_address: 10.1.0.5}}\nnetworks: {default: {ipam: {config: [{subnet: 10.0.0.0/24}]}}}\n", "compose.yaml:4: service a: ipv4_address is not a host's address"},
	{one + "    networks: &n {default: {ipv4_address: 10.1.0.5}}\n  b: {image: x, networks: *n}\n", "compose.yaml:4: service b has the same ipv4_address as a"},
	{one + "    extra_hosts:\n      - h:gateway\n", "compose.yaml:5: service a: extra_hosts gives h no valid address"},
	{one + "    dns_search: \"a\\nb\"\n", "compose.yaml:4: service a: dns_search holds a control character"},

	{one + "    volumes:\n      - /y\n      - /etc/:/data/\n", "compose.yaml:6: service a may write to /etc, which is the host's own"},
	{one + "    privileged: true\n", "compose.yaml:4: service a: privileged cannot be honoured"},
	{one + "    volumes:\n      - /x\n      - /var/run/docker.sock:/s:ro\n", "compose.yaml:6: service a mounts the engine's socket"},
	{one + "    volumes: ['/:/host:ro']\n", "compose.yaml:4: service a mounts /, which leads to the host's"},
	{one + "    volumes: [db:/x]\nvolumes:\n  db:\n    driver_opts: {type: nfs}\n", "compose.yaml:7: volume db: driver_opts cannot be honoured"},
	{one + "    volumes: [dta:/x]\nvolumes: {data: }\n", `compose.yaml:4: service a uses the unknown volume "dta" (did you mean "data"?)`},
	{one + "    volumes: [./d:data]\n", `compose.yaml:4: service a: cannot mount at "data"`},
	{one + "    volumes: [/x]\n    tmpfs: /x\n", "compose.yaml:5: service a has two mounts at /x"},
	{one + "    volumes: [{type: volume, target: /x, volume: {subpath: ../y}}]\n", "compose.yaml:4: service a: the subpath leads out"},
	{one + "    volumes: [./d:/data]\n    x-thesis: {binds: {/dat: fresh}}\n", `compose.yaml:5: service a has no bind mount at /dat (did you mean "/data"?)`},
	{one + "    volumes: [./d:/data]\n    x-thesis: {binds: {/data: new}}\n", "compose.yaml:5: service a: the mark for /data must be fresh or seed"},
	{one + "    volumes: [./d:/data]\n    x-thesis: {binds: {/data: seed}}\n", "compose.yaml:4: service a: ./d is marked seed, and does not exist"},
	{one + "    volumes: [./d:/x, ./d:/y]\n    x-thesis: {binds: {/x: seed, /y: fresh}}\n-- d/f --\n", "compose.yaml:4: ./d is marked both fresh and seed"},
	{one + "    volumes: [./d:/var/d]\n    x-thesis: {binds: {/var/d: seed}, logs: /var/*/*.log}\n-- d/a.log --\npanic: old\n", "compose.yaml:5: service a: the log ./d/a.log has lines from before"},
	{one + "    secrets: [s]\n", `compose.yaml:4: service a uses the unknown secret "s"`},
	{one + "    secrets: [s]\nsecrets:\n  s: {file: ./s.txt}\n", "compose.yaml:6: secret s: s.txt does not exist"},
	{one + "    secrets: [s]\nsecrets:\n  s: {environment: UNSET}\n", "compose.yaml:6: the variable UNSET is not set"},
	{one + "    configs: [c]\nconfigs:\n  c: {external: true}\n", "compose.yaml:6: config c: external cannot be honoured"},
}

func TestMistakes(t *testing.T) {
	var logged bytes.Buffer
	defer logrus.SetOutput(logrus.StandardLogger().Out)
	logrus.SetOutput(&logged)
	for _, mistake := range mistakes {
		t.Run(mistake[1], func(t *testing.T) {
			_, err := Load(t.Context(), Options{Dir: project(t, mistake[0]), Env: map[string]string{"SECRET": secret, "PAIR": "./80:" + secret}})
			reason, ok := errors.AsType[schema.Reason](err)
			require.True(t, ok, "got %v", err)
			require.Equal(t, schema.ConfigInvalid, reason.Code)
			require.True(t, strings.HasPrefix(reason.Message, mistake[1]), reason.Message)
			require.NotEmpty(t, reason.Hint)
			require.NotContains(t, reason.Message+reason.Hint, secret)
			t.Log(reason.Message)
		})
	}
	require.Empty(t, logged.String())
}

func TestSyntaxHints(t *testing.T) {
	for text, hint := range map[string]string{
		"```yaml\n" + one: "Markdown", one + "\tuser: a\n": "tabs", one + "    user:\u00a0a\n    tty: true\n": "no-break", one + "    user: caf\xe9 x\n": "UTF-8",
	} {
		_, err := Load(t.Context(), Options{Dir: project(t, text)})
		require.Contains(t, schema.ReasonOf(err, schema.InternalError).Hint, hint)
	}
}

func TestLargeProjects(t *testing.T) {
	chain := func(n int) string {
		var b strings.Builder
		b.WriteString("services:\n  s0: {image: x, volumes: [/v]}\n  s1: {image: x}\n")
		for i := 2; i < n; i++ {
			fmt.Fprintf(&b, "  s%d: {image: x, volumes_from: [s%d, s%d]}\n", i, i-1, i-2)
		}
		return b.String()
	}
	require.Len(t, named(t, load(t, chain(maxServices)), "s199").Mounts, 1)
	for text, want := range map[string]string{
		chain(maxServices + 1): "at most 200 services", chain(maxDefined + 1): "at most 1000 services",
		strings.Repeat("#", maxFileSize+1): "larger than 4 MiB",
	} {
		_, err := Load(t.Context(), Options{Dir: project(t, text)})
		require.ErrorContains(t, err, want)
	}
}

func TestWhatOnlyOneBackendRefuses(t *testing.T) {
	const both = one + "    x-thesis: {program: x}\n"
	for _, c := range []struct {
		backend    system.Features
		text, want string
	}{
		{onEmbedded, both + "    mem_limit: 1g\n", "compose.yaml:5: service a: mem_limit needs the docker backend"},
		{onEmbedded, both + "    deploy: {resources: {limits: {cpus: '0.5'}}}\n", "compose.yaml:5: service a: deploy.resources.limits needs"},
		{onEmbedded, both + "    sysctls: {kernel.shmmax: 1}\n", "compose.yaml:5: service a: the sysctl kernel.shmmax needs"},
		{onEmbedded, both + "  b: {image: x, x-thesis: {program: x}, depends_on: {a: {condition: service_healthy}}}\n", "compose.yaml:5: service b waits for a to be healthy"},
		{onDocker, "services:\n  a: {x-thesis: {program: x}}\n", "compose.yaml:2: service a has neither an image nor a build"},
		{onDocker, both + "    build: ./src\n", "compose.yaml:5: service a: the build context src does not exist"},
		{onDocker, both + "    build: .\n", "compose.yaml:5: service a: Dockerfile does not exist"},
		{onDocker, both + "    build: {context: ., privileged: true}\n", "compose.yaml:5: service a: build.privileged cannot be honoured"},
	} {
		sys := load(t, c.text)
		require.ErrorContains(t, sys.Unmet(c.backend), c.want)
		other := map[system.Features]system.Features{onDocker: onEmbedded, onEmbedded: onDocker}[c.backend]
		require.NoError(t, sys.Unmet(other), c.want)
	}
}

// FuzzLoad holds every failure to a position and a hint.
func FuzzLoad(f *testing.F) {
	for _, mistake := range mistakes {
		if !strings.Contains(mistake[0], "\n-- ") {
			f.Add(mistake[0])
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		dir := project(t, "")
		writeFile(t, dir, "compose.yaml", []byte(text))
		if _, err := Load(t.Context(), Options{Dir: dir}); err != nil {
			reason, _ := errors.AsType[schema.Reason](err)
			require.Regexp(t, `^.+:\d+: `, reason.Message)
			require.NotEmpty(t, reason.Hint)
		}
	})
}
