package embedded

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

// oneRedis returns a project of three worlds whose node is db.
func oneRedis(t *testing.T, boot, services string) *harness.Project {
	testenv.NeedProgram(t, "redis-server")
	p := harness.NewProject(t)
	p.Write("compose.yaml", "services:\n"+services)
	p.Write("thesis.yaml", "version: 1\nnodes: [db]\nclient: {type: redis, port: 6379}\ntimeouts: {boot: "+boot+"}\n"+
		"profiles: {default: {worlds: 3, duration: 1s, faults: []}}\n")
	p.Thesis(0, "oracles", "lock", "--reason", "test")
	return p
}

func TestABootThatFailsShowsTheServiceWithTheCause(t *testing.T) {
	t.Parallel()
	elsewhere := harness.NewProject(t)
	elsewhere.Write("tool", "#!/bin/sh\n")
	p := oneRedis(t, "3s", `
  db: {x-thesis: {program: sleep}, command: ["60"], depends_on: [store]}
  store: {x-thesis: {program: sh}, entrypoint: [sh, -c, "`+elsewhere.Path("tool")+`; exec sleep 60"]}`)
	why := p.Run(2).Worlds[0].Reasons[0]
	assert.Equal(t, schema.WorldNotReady, why.Code)
	assert.Equal(t, "store", why.Node)
	assert.Contains(t, why.Message, "tool is on the host, but outside what store sees of it")
	assert.Contains(t, why.Hint, elsewhere.Dir+`:ro" to the volumes of store`)
	assert.Regexp(t, "not found|No such file", why.LogTail)
}

func TestAnErrorThatCannotClearEndsTheRun(t *testing.T) {
	t.Parallel()
	p := oneRedis(t, "10m", `
  db: {x-thesis: {program: redis-server}, command: [--protected-mode, "no", --rename-command, GET, ""]}`)
	v := p.Run(5)
	require.Len(t, v.Worlds, 1, "more worlds would show nothing")
	assert.Equal(t, schema.ConfigInvalid, v.Worlds[0].Reasons[0].Code)
	assert.Contains(t, v.Worlds[0].Reasons[0].Hint, "client.port")
	assert.Contains(t, p.Thesis(0, "runs", "list", "--verdict", "config-error").Out.String(), v.Run)
	p.Thesis(0, "runs", "verify")
}

func TestANoexecMountIsFoundBeforeAnythingBoots(t *testing.T) {
	t.Parallel()
	const noexec = "mount -t tmpfs -o noexec none "
	p := harness.WithProfile(t, harness.Quick)
	state := confined(p, "mkdir -p .prothesis/.scratch; "+noexec+".prothesis/.scratch")
	assert.Regexp(t, `MISSING +exec .*noexec.*\n +try: `, state.Thesis(2, "doctor").Out.String())
	said := state.Thesis(2, "run").Err.String()
	assert.Contains(t, said, "noexec")
	assert.NotContains(t, said, "booting")

	p.Write("compose.override.yaml", "services: {n1: {x-thesis: {program: ./mounted/kv}}}")
	program := confined(p, "mkdir -p mounted; "+noexec+"mounted; cp /bin/true mounted/kv")
	assert.Contains(t, program.Thesis(5, "doctor").Err.String(), "mounted/kv, which is on a noexec mount")
}
