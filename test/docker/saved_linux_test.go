package docker

import (
	"os"
	"path/filepath"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/testenv/dockertest"
	"github.com/thesis/thesis/internal/testenv/testimage"
)

func TestOnEveryEngineBothBackendsRunTheSameImages(t *testing.T) {
	t.Parallel()
	testenv.NeedWorlds(t)
	e := dockertest.Connect(t, testenv.NeedDocker(t))
	p := withServices(t, `
  built:
    build: {dockerfile_inline: "FROM ${IMAGE}\nRUN echo built >/said\nSTOPSIGNAL SIGKILL"}
    command: sh -c 'read said </said; echo $$said; exec sleep 1000'
  packed: {x-thesis: {image: ./packed.tar}}
  saved: {command: sleep 1000, x-thesis: {image: ./saved.tar}}`)
	name := filepath.Base(p.Dir) + ".invalid/image"
	idle, _, err := e.Find(t.Context(), name, "")
	require.NoError(t, err)
	saved, err := os.Create(p.Path("saved.tar"))
	require.NoError(t, err)
	require.NoError(t, e.Save(t.Context(), idle.ID, saved))
	require.NoError(t, saved.Close())
	// It has the name of another image of the engine's.
	testimage.SaveAs(t, p.Path("packed.tar"), testimage.Pack(t, testimage.Image{
		Contents: testimage.Contents{Applets: []string{"sh", "sleep"}},
		Config: v1.Config{
			Cmd:         []string{"/bin/sh", "-c", "echo packed; exec /bin/sleep 1000"},
			Healthcheck: &v1.HealthConfig{Test: []string{"CMD-SHELL", ":"}, Interval: 1e8},
		},
	}), name)

	onDocker, embedded := p.Run(0, "--backend", "docker"), p.Run(0, "--backend", "embedded")
	assert.Equal(t, onDocker.System.Services, embedded.System.Services)
	assert.Equal(t, idle.Digest, embedded.System.Services[1].Digest, "loading moved no tag")
	assert.Equal(t, idle.Digest, embedded.System.Services[3].Digest)
	for _, service := range []string{"built", "packed"} {
		assert.Equal(t, service+"\n", logOf(p, onDocker, service))
		assert.Equal(t, service+"\n", logOf(p, embedded, service))
	}
}
