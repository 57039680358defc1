package embedded

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

// composed returns a locked copy of testdata/composed, which can reach the backend.
func composed(t *testing.T, backend string) *harness.Project {
	t.Helper()
	p := harness.NewProject(t)
	if backend == "docker" {
		// The harness would put the user's cache, which remembers built images, in the project.
		p = p.With("DOCKER_HOST="+testenv.NeedDocker(t), "XDG_CACHE_HOME="+t.TempDir())
	} else {
		testenv.NeedWorlds(t)
	}
	source := filepath.Join(testenv.Root(), "testdata", "composed")
	require.NoError(t, os.CopyFS(p.Dir, os.DirFS(source)))
	made := exec.CommandContext(t.Context(), "sh", "-ec", `CGO_ENABLED=0 go build -o "$1/steps" ./steps; cp "$2" "$1"`,
		"sh", p.Path("bin"), filepath.Join(harness.Bin, "kv"))
	made.Dir = source
	out, err := made.CombinedOutput()
	require.NoError(t, err, "%s", out)
	p.Lock()
	return p
}

func TestComposedProject(t *testing.T) {
	t.Parallel()
	for _, backend := range []string{"embedded", "docker"} {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			p := composed(t, backend)
			if backend == "embedded" {
				p = p.AsOrdinaryUser()
			}
			before := p.HostFiles()
			v := p.Run(0, "--backend", backend, "--parallel", "3")
			require.Len(t, v.Worlds, 3)
			require.Equal(t, before, p.HostFiles())
			log, err := p.Bundle(v.Run).ReadFile("world-0001/logs/n3.log")
			require.NoError(t, err)
			require.Regexp(t, `(?s)^hello\n.*hello\n`, string(log), "the log file has both of the node's lives")

			failed := p.Thesis(1, "run", "--backend", backend, "--profile", "panicking")
			require.Contains(t, failed.Out.String(), "no-panic-log")

			// The same panic, in a file that the pattern misses, cannot PASS.
			p.Edit("compose.thesis.yaml", "/data/*.log", "/data/*.txt")
			require.Contains(t, harness.Codes(p.Run(2, "--backend", backend, "--profile", "panicking")),
				schema.LogMissing)
		})
	}
}

func TestComposedProjectNeedsItsHealthCheck(t *testing.T) {
	t.Parallel()
	p := composed(t, "embedded")
	p.Edit("compose.thesis.yaml", "n3: *node", "n3: {<<: *node, healthcheck: {disable: true}}")
	p.Edit("thesis.yaml", "boot: 1m", "boot: 2s")
	p.Lock()
	require.Contains(t, harness.Codes(p.Run(2, "--profile", "panicking")), schema.WorldNotReady)
}

func TestInitProposesAProjectThatRuns(t *testing.T) {
	t.Parallel()
	testenv.NeedWorlds(t)
	testenv.NeedProgram(t, "etcd")
	p := harness.NewProject(t)
	p.Write("docker-compose.yml", harness.Example(t, "etcd").Read("compose.yaml"))
	p.Thesis(0, "init")
	p.Lock()
	p.Run(0, "--backend", "embedded", "--profile", "smoke")
	// One world of three cannot PASS, and nothing else may stand in its way.
	require.Equal(t, []schema.Code{schema.RunNarrowed},
		harness.Codes(p.Run(2, "--backend", "embedded", "--worlds", "1")))
}
