package embedded

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

// wrapped returns a Redis that a script runs, in which serve is the server and
// loaded waits until the load is under way. A world that is not cut short lasts for load.
func wrapped(t *testing.T, backend, script, marks, load string) *harness.Project {
	t.Helper()
	programs := []string{"sh", "sleep", "redis-server", "redis-cli"}
	p, image := harness.NewProject(t), "unused"
	if backend == "docker" {
		p, image = p.OnDocker(), p.PackImage(programs...)
	} else {
		testenv.NeedWorlds(t)
		testenv.NeedProgram(t, "redis-server")
	}
	p.Write("thesis.yaml", `version: 1
nodes: [db]
client: {type: redis, port: 6379}
workload: {type: set, clients: 2, rate: 100}
profiles: {default: {worlds: 1, duration: `+load+`, faults: [], require: {each_op: 60}}}
`)
	p.Write("compose.yaml", `services:
  db:
    image: `+image+`
    x-thesis: {program: sh, `+marks+`}
    volumes: [/data]
    entrypoint:
      - sh
      - -c
      - |
        serve() { redis-server --dir /data --protected-mode no --appendonly yes; }
        loaded() { until [ "$$(redis-cli eval 'local n = 0 for _, k in ipairs(redis.call("keys", "*")) do n = n + redis.call("scard", k) end return n' 0)" -ge 25 ]; do sleep 0.02; done; } 2>/dev/null
        `+script+"\n")
	p.Lock()
	return p
}

func TestAScriptCannotHideTheEndOfItsServer(t *testing.T) {
	t.Parallel()
	const end = "{ loaded; redis-cli shutdown; } & "
	for _, c := range []struct {
		name, backend, script, marks, load string
		exit                               int
		code                               schema.Code
	}{
		{"it starts another", "docker", end + "while :; do serve; done", "", "1m", 2, schema.NodeHiddenExit},
		{"it starts another", "embedded", end + "while :; do serve; done", "", "1m", 2, schema.NodeHiddenExit},
		{"it lingers", "embedded", end + "serve; sleep 100", "", "1m", 2, schema.NodeHiddenExit},
		{"it ends too", "embedded", end + "serve; exit", "", "1m", 1, schema.NodeExited},
		{"it is a supervisor", "embedded", end + "while :; do serve; done", "supervisor: true", "1s", 0, ""},
	} {
		t.Run(c.backend+"/"+c.name, func(t *testing.T) {
			t.Parallel()
			v := wrapped(t, c.backend, c.script, c.marks, c.load).Run(c.exit, "--backend", c.backend)
			if c.code != "" {
				require.Contains(t, harness.Codes(v), c.code)
			}
		})
	}
}

func TestAFaultMayEndAScriptsServer(t *testing.T) {
	t.Parallel()
	p := wrapped(t, "embedded", "trap 'redis-cli shutdown; sleep 0.3; exit' TERM; serve & wait", "", "1s")
	p.Edit("thesis.yaml", "faults: []", "faults: [proc.restart(db)@200ms..300ms, proc.kill(db)@700ms..800ms]")
	p.Lock()
	p.Run(0, "--backend", "embedded")
}

func TestAJobWithNoMarkHasNotCrashed(t *testing.T) {
	t.Parallel()
	p := wrapped(t, "embedded", "serve", "", "1m")
	p.Edit("compose.yaml", "services:\n", `services:
  setup:
    x-thesis: {program: sh}
    entrypoint: [sh, -c, 'until [ "$$(redis-cli -h db dbsize)" -gt 4 ]; do sleep 0.02; done; exit ${STATUS}']
`)
	require.Contains(t, p.With("STATUS=0").Thesis(2, "run", "--backend", "embedded").Out.String(), "{job: true}")
	p.With("STATUS=1").Run(1, "--backend", "embedded")
}
