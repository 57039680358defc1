package backendtest

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/backend/all"
	"github.com/thesis/thesis/internal/backend/docker"
	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/backend/embedded"
	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/image/cache"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/testenv/dockertest"
)

var (
	projectFlag = flag.String("project", "", "inside an agent's container: the project folder on the host")
	imageFlag   = flag.String("image", "", "inside an agent's container: an image that holds the subject")
)

func TestMain(m *testing.M) {
	child.Play(append(all.Roles(), cache.Role)...)
	if os.Getenv(subjectVariable) != "" {
		subject(os.Args[1:])
		return
	}
	m.Run()
}

func TestEmbedded(t *testing.T) {
	t.Parallel()
	if !testenv.Inside(t) {
		return
	}
	program, err := os.Executable()
	require.NoError(t, err)
	dir := dockertest.Write(t, projectFiles)
	sys := describe(dir, system.Service{Program: program, Entrypoint: []string{program}})
	b, err := embedded.Open(sys, t.TempDir(), backend.Hooks{})
	require.NoError(t, err)
	conform(t, b, sys, embeddedOnly)
	requireUntouched(t, dir)
}

func TestDocker(t *testing.T) {
	t.Parallel()
	if *imageFlag != "" {
		sys := describe(*projectFlag, system.Service{Image: *imageFlag, Entrypoint: []string{"/" + engine.AgentName}})
		b, err := docker.Open(t.Context(), sys, backend.Hooks{})
		require.NoError(t, err)
		conform(t, b, sys, withImages, dockerOnly)
		return
	}
	e := dockertest.Connect(t, testenv.NeedDocker(t))
	base, err := e.AgentImage(t.Context())
	require.NoError(t, err)
	dir := dockertest.Write(t, projectFiles)
	image, err := e.Build(t.Context(), system.Build{Context: dir, Inline: fmt.Sprintf(dockerfile, base)},
		"", func(string) {})
	require.NoError(t, err)
	var out bytes.Buffer
	agent, err := e.StartAgent(t.Context(), engine.AgentOptions{
		Attempt: dir, Volumes: describe(dir, system.Service{}).Volumes, Stdout: &out, Stderr: &out,
		Args: []string{"-test.v", "-test.run=^TestDocker$", "-project", dir, "-image", image.ID},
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
