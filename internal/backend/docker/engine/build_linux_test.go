package engine_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/testenv/dockertest"
	"github.com/thesis/thesis/pkg/schema"
)

func TestMain(m *testing.M) {
	echo()
	cache, err := os.MkdirTemp("", "cache")
	if err != nil || os.Setenv("XDG_CACHE_HOME", cache) != nil {
		panic("no folder for the cache")
	}
	defer os.RemoveAll(cache)
	m.Run()
}

func TestABuiltImageIsKnownByItsContent(t *testing.T) {
	t.Parallel()
	e := dockertest.Connect(t, testenv.NeedDocker(t))
	dir := dockertest.Write(t, map[string]string{
		"context/a": "one", "context/ignored": "1", "context/.dockerignore": "ignored", "context/.prothesis/lock": "1",
		"Elsewhere": "FROM scratch AS wanted\r\nARG MODE\r\nENV MODE=$MODE\r\nCOPY . /new/folder/\r\n" +
			"HEALTHCHECK --timeout=3s CMD probe it\r\nFROM scratch\r\nCOPY missing /\r\n",
	})
	b := system.Build{
		Context: filepath.Join(dir, "context"), Dockerfile: filepath.Join(dir, "Elsewhere"),
		Target: "wanted", Args: map[string]string{"MODE": "x"}, NoCache: true,
	}
	var said []string
	build := func(change map[string]string) engine.Image {
		for name, text := range change {
			path := filepath.Join(b.Context, name)
			require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
			require.NoError(t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
		}
		image, err := e.Build(t.Context(), b, "", func(line string) { said = append(said, line) })
		require.NoError(t, err)
		return image
	}
	first := build(nil)
	require.Equal(t, &system.Health{Command: []string{"/bin/sh", "-c", "probe it"}, Timeout: 3 * time.Second}, first.Health)
	require.Contains(t, strings.Join(said, "\n"), "COPY . /new/folder/")

	cold := build(map[string]string{"a": "one", "ignored": "2", ".prothesis/lock": "2"})
	require.NotEqual(t, first.ID, cold.ID)
	require.Equal(t, first.Digest, cold.Digest)
	edited := build(map[string]string{"a": "two"})
	require.NotEqual(t, first.Digest, edited.Digest)
	b.Args["MODE"] = "y"
	require.NotEqual(t, edited.Digest, build(nil).Digest)

	b.Target = ""
	_, err := e.Build(t.Context(), b, "", quiet)
	requireCode(t, err, schema.ImageBuildFailed, "missing")
	require.NoError(t, os.WriteFile(b.Dockerfile, nil, 0o644))
	_, err = e.Build(t.Context(), b, "", quiet)
	requireCode(t, err, schema.ImageBuildFailed, b.Dockerfile)
	b.Dockerfile += ".absent"
	_, err = e.Build(t.Context(), b, "", quiet)
	requireCode(t, err, schema.ConfigInvalid, "Elsewhere.absent")
}

func TestBuildKitIsUsedOrNamed(t *testing.T) {
	t.Parallel()
	e := dockertest.Connect(t, testenv.NeedDocker(t))
	dir := dockertest.Write(t, map[string]string{"a": "one", "Dockerfile": "FROM scratch\nCOPY --chmod=700 missing /\n"})
	build := func(mode string) schema.Digest {
		image, err := e.Build(t.Context(), system.Build{Context: dir, Inline: "FROM scratch\nCOPY --chmod=" + mode + " a /"}, "", quiet)
		require.NoError(t, err)
		return image.Digest
	}
	require.NotEqual(t, build("700"), build("755"))

	file := filepath.Join(dir, "Dockerfile")
	_, err := e.Build(t.Context(), system.Build{Context: dir, Dockerfile: file, Args: map[string]string{"TOKEN": "hush"}}, "", quiet)
	hint := requireCode(t, err, schema.ImageBuildFailed, "missing")
	require.Contains(t, hint, "docker buildx build --load --tag NAME --file '"+file+"' --build-arg 'TOKEN' '"+dir+"'")
}
