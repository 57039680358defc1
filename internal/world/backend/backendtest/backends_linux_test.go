package backendtest

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/engine"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/world/backend/docker"
	"github.com/thesis/thesis/internal/world/backend/embedded"
)

var (
	projectFlag = flag.String("project", "", "inside an agent's container: the project folder on the host")
	imageFlag   = flag.String("image", "", "inside an agent's container: an image that holds the subject")
)

func TestMain(m *testing.M) {
	switch {
	case os.Args[0] == embedded.ShimName:
		embedded.Shim()
		os.Exit(1)
	case filepath.Base(os.Args[0]) == engine.AnchorName:
		docker.Anchor()
	case os.Getenv(subjectVariable) != "":
		subject(os.Args[1:])
	default:
		m.Run()
	}
}

func TestEmbedded(t *testing.T) {
	t.Parallel()
	if !testenv.Inside(t) {
		return
	}
	program, err := os.Executable()
	require.NoError(t, err)
	dir := project(t)
	sys := describe(dir, system.Service{Program: program, Entrypoint: []string{program}})
	b, err := embedded.Open(sys, t.TempDir())
	require.NoError(t, err)
	conform(t, b, sys)
	requireUntouched(t, dir)
}

func TestDocker(t *testing.T) {
	t.Parallel()
	if *imageFlag != "" {
		sys := describe(*projectFlag, system.Service{Image: *imageFlag, Entrypoint: []string{"/" + engine.AgentName}})
		b, err := docker.Open(t.Context(), sys)
		require.NoError(t, err)
		conform(t, b, sys)
		return
	}
	env := map[string]string{"DOCKER_HOST": testenv.NeedDocker(t), "DOCKER_CONFIG": t.TempDir()}
	e, err := engine.Connect(t.Context(), func(name string) string { return env[name] })
	require.NoError(t, err)
	defer e.Close()
	image, err := e.AgentImage(t.Context())
	require.NoError(t, err)
	dir := project(t)
	var out bytes.Buffer
	agent, err := e.StartAgent(t.Context(), engine.AgentOptions{
		Attempt: dir, Volumes: describe(dir, system.Service{}).Volumes, Stdout: &out, Stderr: &out,
		Args: []string{"-test.v", "-test.run=^TestDocker$", "-project", dir, "-image", image},
	})
	require.NoError(t, err)
	err = agent.Wait()
	require.NoError(t, err, out.String())
	require.Contains(t, out.String(), "--- PASS: TestDocker ")
	requireUntouched(t, dir)
	left, err := e.List(t.Context(), engine.AttemptLabel+"="+dir)
	require.NoError(t, err)
	require.Empty(t, left)
}

var projectFiles = map[string]string{"seed/a": "seeded", "shown/a": "shown", "one": "one file"}

func project(t *testing.T) string {
	dir := t.TempDir()
	for name, text := range projectFiles {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return dir
}

func requireUntouched(t *testing.T, dir string) {
	found := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if text, unreadable := os.ReadFile(path); unreadable == nil {
			found[path[len(dir)+1:]] = string(text)
		}
		return err
	}))
	require.Equal(t, projectFiles, found)
}
