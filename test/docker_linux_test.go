package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/testenv/dockertest"
	"github.com/thesis/thesis/pkg/schema"
)

// onDocker returns the project with the tests' shared engine within reach.
func (p *project) onDocker() *project { return p.with("DOCKER_HOST=" + testenv.NeedDocker(p.t)) }

// packImage makes an image of programs in the shared engine, under a name of the project's own.
func (p *project) packImage(programs ...string) string {
	name := filepath.Base(p.dir) + ".invalid/image"
	dockertest.Pack(p.t, dockertest.Connect(p.t, testenv.NeedDocker(p.t)), name, programs...)
	return name
}

func TestTheFixtureOnDocker(t *testing.T) {
	t.Parallel()
	p := fixture(t).onDocker()
	c := p.thesis(0, "run", "--json", "--backend", "docker", "--seed", "7", "--parallel", "3")
	assert.Equal(t, 1, strings.Count(c.stderr.String(), "building the image"))
	passed := c.verdict()
	assert.Equal(t, "docker", passed.System.Backend)

	var failed []schema.RunVerdict
	for _, backend := range []string{"docker", "embedded"} {
		v := p.with("KV_BUG=stale-lease").run(1, "--backend", backend, "--seed", "7", "--worlds", "1")
		assert.Equal(t, "linearizable-kv/stale-read", v.Worlds[0].Violations[0].String())
		failed = append(failed, v)
	}
	worldFile := func(v schema.RunVerdict) string {
		return p.read(filepath.Join(".prothesis/runs", v.Run, "world-0001", schema.WorldFile))
	}
	assert.Equal(t, worldFile(failed[1]), worldFile(failed[0]))
	assert.Equal(t, worldFile(failed[1]), worldFile(passed))
	assert.Equal(t, passed.System.Services, failed[0].System.Services)
	assert.NotEqual(t, passed.System.Digest, failed[0].System.Digest, "the environment is part of the system")
}

func TestRealEtcdOnDocker(t *testing.T) {
	t.Parallel()
	p := example(t, "etcd").onDocker()
	p = p.with("ETCD_IMAGE=" + p.packImage("etcd"))
	p.run(0, "--backend", "docker", "--parallel", "3")
	v := p.run(1, "--backend", "docker", "--profile", "serializable", "--worlds", "1")
	assert.Equal(t, "linearizable-kv/stale-read", v.Worlds[0].Violations[0].String())
}

func TestAComposeFileWrittenForSomethingElse(t *testing.T) {
	t.Parallel()
	p := withProfile(t, "worlds: 3, timeouts: {boot: 2m}, duration: 1s, faults: [proc.kill(n2)@0s..200ms, net.partition(role:leader)@500ms..800ms]")
	require.NoError(t, os.CopyFS(p.path("stack"), os.DirFS("testdata/stack")))
	p.edit("thesis.yaml", "nodes:", "compose: [stack/compose.yaml, stack/for-thesis.yaml]\nnodes:")
	p.lock()
	p = p.onDocker().with("IMAGE=" + p.packImage("sh", "sleep", "rm", filepath.Join(bin, "kv")))
	before := p.hostFiles()

	v := p.run(0, "--parallel", "3")
	assert.Equal(t, "docker", v.System.Backend)
	assert.Equal(t, before, p.hostFiles())
	for _, w := range v.Worlds {
		log, err := p.bundle(v.Run).ReadFile(w.Name + "/logs/init.log")
		require.NoError(t, err)
		assert.Equal(t, "found: left by an earlier start\nevidence: /project/.prothesis/*\n", string(log))
	}
}

func TestWhatDockerCannotRunIsRefusedBeforeBooting(t *testing.T) {
	t.Parallel()
	p := withProfile(t, quick)
	refused := func(p *project, exit int, words string) {
		t.Helper()
		assert.Contains(t, p.thesis(exit, "run", "--backend", "docker").stderr.String(), words)
		assert.NoDirExists(t, p.path(".prothesis/runs"))
	}
	refused(p, 2, "engine.unreachable: no Docker engine is listening")
	p = p.onDocker()
	refused(p.with("THESIS_DOCKER_SOCKET="+p.path("absent.sock")), 2, "try: check THESIS_DOCKER_SOCKET")
	p.edit("compose.yaml", "build: .", "build: .\n    depends_on: {n2: {condition: service_healthy}}")
	refused(p, 5, "n1 waits for n2 to be healthy, but neither that service nor its image has a health check")
	p.edit("compose.yaml", "build: .", "image: absent.invalid/kv\n    pull_policy: never")
	refused(p, 2, "image.unavailable: n1: the engine has no image absent.invalid/kv")
	p.write("Dockerfile", "FROM scratch\nCOPY absent /\n")
	refused(p, 2, "image.build_failed: n2: ")
}
