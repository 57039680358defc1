package system

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyAProgramThatIsNowhereAndNotTheProjectsIsNotInstalled(t *testing.T) {
	top := t.TempDir()
	dir, bin := filepath.Join(top, "repo", "project"), filepath.Join(top, "bin")
	for _, folder := range []string{filepath.Join(dir, "folder"), filepath.Join(top, "repo", ".git"), bin} {
		require.NoError(t, os.MkdirAll(folder, 0o755))
	}
	require.NoError(t, os.WriteFile(filepath.Join(bin, "plain"), nil, 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(bin, "db"), nil, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "own"), nil, 0o755))
	require.NoError(t, os.Symlink("nowhere", filepath.Join(bin, "dangling")))
	require.NoError(t, os.Symlink(dir, filepath.Join(top, "link")))
	t.Setenv("PATH", bin)
	sys := System{Dir: dir}
	for _, program := range []string{"absent", "folder", bin + "/absent", "/nonexistent/db"} {
		assert.Equal(t, program, sys.NotInstalled(Service{Program: program}))
	}
	for _, program := range []string{
		"db", "plain", "dangling", "own", bin + "/plain", "./bin/kv", "bin/kv", "../../elsewhere/kv", dir + "/bin/kv",
		top + "/repo/out/kv", top + "/link/bin/kv",
	} {
		assert.Empty(t, sys.NotInstalled(Service{Program: program}), program)
	}

	svc := Service{Program: "db", Requires: []string{"sh", "absent|" + bin + "/pl*"}}
	assert.Empty(t, sys.NotInstalled(svc))
	svc.Requires = append(svc.Requires, "thesis-absent|/nonexistent/*")
	assert.Equal(t, "thesis-absent", sys.NotInstalled(svc))
	svc.Program = "./own"
	assert.Empty(t, sys.NotInstalled(svc))
}

func TestARequirementIsNamesAndAbsolutePatterns(t *testing.T) {
	assert.True(t, IsRequirement("initdb|/usr/lib/postgresql/*/bin/initdb"))
	for _, entry := range []string{"", "a|", "bin/a", "/usr/["} {
		assert.False(t, IsRequirement(entry), entry)
	}
}
