package embedded

import (
	"os"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/image/cache"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/testenv/testimage"
	"github.com/thesis/thesis/pkg/schema"
)

func TestMain(m *testing.M) {
	child.Play(cache.Role)
	m.Run()
}

func open(t *testing.T, sys system.System) (*launcher, error) {
	l, err := openLauncher(t.Context(), sys, func(string) {})
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { require.NoError(t, l.Close()) })
	return l.(*launcher), nil
}

func TestProgramsAloneTouchNoCache(t *testing.T) {
	home := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", home)
	svc := system.Service{Name: "a", Program: "true", Image: "a.invalid/a"}
	_, err := open(t, system.System{Dir: t.TempDir(), Services: []system.Service{svc}})
	require.NoError(t, err)
	made, err := os.ReadDir(home)
	require.NoError(t, err)
	require.Empty(t, made)
}

func TestAnImageIsNamedInTheVerdictAndCompletesItsService(t *testing.T) {
	testenv.NeedNamespaces(t)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	archive := testimage.Save(t, testimage.Pack(t, testimage.Image{
		Contents: testimage.Contents{Files: map[string]testimage.File{"/run": {}}},
		Config:   v1.Config{Volumes: map[string]struct{}{"/data": {}}, StopSignal: "SIGINT"},
	}), "app:1")
	sys := system.System{Dir: t.TempDir(), Services: []system.Service{
		{Name: "app", Hostname: "app", Image: "app:1", Archive: archive, Command: []string{"/run"}},
		{Name: "program", Hostname: "program", Program: "true"},
		{Name: "stand-in", Archive: archive},
	}}
	l, err := open(t, sys)
	require.NoError(t, err)
	app, program := l.sys.Services[0], l.sys.Services[1]
	require.True(t, app.FromImage() && !program.FromImage())
	require.Equal(t, "/data", app.Mounts[0].Target)
	require.Equal(t, system.ParseSignal("SIGINT"), app.Lifecycle.StopSignal)
	require.Empty(t, sys.Services[0].Mounts, "the system that was given is left as it was")

	image := schema.ServiceDigest{Name: "app", Source: "image.tar", Digest: l.images.Of["app"].Digest}
	require.Equal(t, image, l.System().Services[0])
	image.Pulled = "no part of the digest"
	elsewhere, err := Identify(sys, map[string]schema.ServiceDigest{"app": image, "stand-in": image})
	require.NoError(t, err)
	require.Equal(t, l.System().Digest, elsewhere.Digest)

	sys.Services[0].Command = nil
	_, err = open(t, sys)
	require.ErrorContains(t, err, "app has no command to run")
}
