// Package dockertest gives tests images, with no registry, and a view of an engine.
package dockertest

import (
	"archive/tar"
	"bytes"
	"context"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/client"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/testenv"
)

// Env returns an environment that names host and holds no settings of the
// developer's. more is further names and values, in turn.
func Env(t testing.TB, host string, more ...string) func(string) string {
	env := map[string]string{"DOCKER_HOST": host, "DOCKER_CONFIG": t.TempDir()}
	for i := 0; i < len(more); i += 2 {
		env[more[i]] = more[i+1]
	}
	return func(name string) string { return env[name] }
}

// Connect connects, in Env, until the test ends.
func Connect(t testing.TB, host string, more ...string) *engine.Engine {
	t.Helper()
	e, err := engine.Connect(t.Context(), Env(t, host, more...))
	require.NoError(t, err)
	t.Cleanup(e.Close)
	return e
}

var libraryPath = regexp.MustCompile(`/\S+`)

// Pack makes an image of programs on PATH, in /bin, and the libraries that they load.
func Pack(t testing.TB, e *engine.Engine, name string, programs ...string) {
	t.Helper()
	PackWith(t, e, name, nil, programs...)
}

// PackWith is Pack, with more files of the host, which keep their paths.
func PackWith(t testing.TB, e *engine.Engine, name string, kept []string, programs ...string) {
	t.Helper()
	files := map[string]string{}
	for _, path := range kept {
		files[path] = path
	}
	for _, program := range programs {
		files["/bin/"+filepath.Base(program)] = testenv.NeedProgram(t, program)
	}
	for _, path := range slices.Collect(maps.Values(files)) {
		if about, err := os.Stat(path); err != nil || about.Mode()&0o100 == 0 {
			continue
		}
		// ldd fails for a static program, which needs nothing.
		listed, _ := exec.CommandContext(t.Context(), "ldd", path).Output()
		for _, library := range libraryPath.FindAllString(string(listed), -1) {
			files[library] = library
		}
	}
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for target, path := range files {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, w.WriteHeader(&tar.Header{Name: target[1:], Mode: 0o755, Size: int64(len(data))}))
		_, err = w.Write(data)
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	require.NoError(t, e.Do(t.Context(), "importing "+name, func(ctx context.Context, api *client.Client) error {
		reply, err := api.ImageImport(ctx, image.ImportSource{Source: &packed, SourceName: "-"}, name,
			image.ImportOptions{})
		if err != nil {
			return err
		}
		defer reply.Close()
		account, err := io.ReadAll(reply)
		require.NotContains(t, string(account), "errorDetail")
		return err
	}))
}

// Write makes files in a new folder, and returns it.
func Write(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return dir
}
