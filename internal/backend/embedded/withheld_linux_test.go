package embedded

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/system"
)

func TestWithheld(t *testing.T) {
	top := t.TempDir()
	project, tool := top+"/project", top+"/sdk/bin/tool"
	for path, text := range map[string]string{
		tool: "#!/bin/sh\n", project + "/script": "#!" + tool + " -e\n", project + "/bin/plain": "#!/bin/sh\n",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o755))
	}
	require.NoError(t, os.Symlink("../sdk", project+"/linked"))
	require.NoError(t, os.Symlink("loop", project+"/loop"))
	t.Setenv(runnerPath, top+"/sdk/bin:"+project+"/bin")
	b := &Backend{sys: system.System{Dir: project}}
	svc := system.Service{Name: "db", Mounts: []system.Mount{{Kind: system.MountHost, Source: project, Target: "/app"}}}
	const (
		hidden = "/sdk/bin/tool is on the host, but outside what db sees of it | "
		mount  = `add "/sdk:/sdk:ro" to the volumes of db`
	)
	for name, want := range map[string]string{
		tool:              hidden + mount,
		"tool":            hidden + mount + ", and add /sdk/bin to PATH in the environment of db",
		"/app/script":     "/app/script needs tool: " + hidden + mount,
		"linked/bin/tool": "/project/linked/bin/tool leads to /sdk/bin/tool: " + hidden + mount,
		"plain": "/project/bin/plain is on your PATH, which db does not inherit | " +
			"add /project/bin to PATH in the environment of db",
		"bin/plain": " | ", "sh": " | ", "absent": " | ", "./loop": " | ", top + "/sdk": " | ",
	} {
		why, hint := b.Withheld(svc, name)
		assert.Equal(t, want, strings.ReplaceAll(why+" | "+hint, top, ""), name)
	}
	svc.Mounts = append(svc.Mounts, system.Mount{Kind: system.MountHost, Source: top + "/sdk", Target: top + "/sdk"})
	why, _ := b.Withheld(svc, "./script")
	assert.Empty(t, why, "the hint was followed")
}

func TestABinaryNeedsItsLoader(t *testing.T) {
	needs := sight{}.needs("/bin/sh", "/bin/sh")
	require.NotEmpty(t, needs)
	assert.Contains(t, filepath.Base(needs[0]), "ld")
}
