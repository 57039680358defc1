package test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/schema"
)

// composed returns a locked copy of testdata/composed, which can reach the backend.
func composed(t *testing.T, backend string) *project {
	t.Helper()
	p := newProject(t)
	if backend == "docker" {
		// The cache of built images goes under the home folder.
		p = p.with("DOCKER_HOST="+testenv.NeedDocker(t), "HOME="+t.TempDir())
	} else {
		testenv.NeedNamespaces(t)
	}
	source := filepath.Join(testenv.Root(), "testdata", "composed")
	require.NoError(t, os.CopyFS(p.dir, os.DirFS(source)))
	made := exec.CommandContext(t.Context(), "sh", "-ec", `CGO_ENABLED=0 go build -o "$1/steps" ./steps; cp "$2" "$1"`, "sh", p.path("bin"), filepath.Join(bin, "kv"))
	made.Dir = source
	out, err := made.CombinedOutput()
	require.NoError(t, err, "%s", out)
	p.lock()
	return p
}

// hostFiles describes all of the project but its evidence.
func (p *project) hostFiles() map[string]string {
	all := map[string]string{}
	require.NoError(p.t, filepath.Walk(p.dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		} else if info.Name() == ".prothesis" {
			return filepath.SkipDir
		}
		text, _ := os.ReadFile(path)
		all[path] = fmt.Sprint(info.Mode(), info.ModTime(), schema.Sum(text))
		return nil
	}))
	return all
}

func TestComposedProject(t *testing.T) {
	t.Parallel()
	for _, backend := range []string{"embedded", "docker"} {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			p := composed(t, backend)
			if backend == "embedded" {
				p = p.asOrdinaryUser()
			}
			before := p.hostFiles()
			v := p.run(0, "--backend", backend, "--parallel", "3")
			require.Len(t, v.Worlds, 3)
			require.Equal(t, before, p.hostFiles())
			log, err := p.bundle(v.Run).ReadFile("world-0001/logs/n3.log")
			require.NoError(t, err)
			require.Regexp(t, `(?s)^hello\n.*hello\n`, string(log), "the log file has both of the node's lives")

			failed := p.thesis(1, "run", "--backend", backend, "--profile", "panicking")
			require.Contains(t, failed.stdout.String(), "no-panic-log")

			// The same panic, in a file that the pattern misses, cannot PASS.
			p.edit("compose.thesis.yaml", "/data/*.log", "/data/*.txt")
			require.Contains(t, codes(p.run(2, "--backend", backend, "--profile", "panicking")), schema.LogMissing)
		})
	}
}

func TestComposedProjectNeedsItsHealthCheck(t *testing.T) {
	t.Parallel()
	p := composed(t, "embedded")
	p.edit("compose.thesis.yaml", "n3: *node", "n3: {<<: *node, healthcheck: {disable: true}}")
	p.edit("thesis.yaml", "boot: 1m", "boot: 2s")
	p.lock()
	require.Contains(t, codes(p.run(2, "--profile", "panicking")), schema.WorldNotReady)
}

func TestInitProposesAProjectThatRuns(t *testing.T) {
	t.Parallel()
	testenv.NeedNamespaces(t)
	testenv.NeedProgram(t, "etcd")
	p := newProject(t)
	p.write("docker-compose.yml", example(t, "etcd").read("compose.yaml"))
	p.thesis(0, "init")
	p.lock()
	p.run(0, "--backend", "embedded", "--profile", "smoke")
	// One world of three cannot PASS, and nothing else may stand in its way.
	require.Equal(t, []schema.Code{schema.RunNarrowed}, codes(p.run(2, "--backend", "embedded", "--worlds", "1")))
}
