package backend

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/system"
)

func TestAFolderOfTheRepositoryIsPartOfTheSystem(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for _, dir := range []string{"repo/.git", "repo/test"} {
		require.NoError(t, os.MkdirAll(filepath.Join(root, dir), 0o755))
	}
	for folder, counts := range map[string]bool{"repo/test/conf": true, "repo/build": true, "zoneinfo": false} {
		source := filepath.Join(root, folder)
		sys := system.System{Dir: filepath.Join(root, "repo", "test"), Services: []system.Service{
			{Name: "n1",
				Mounts: []system.Mount{{Kind: system.MountHost, Source: source, Target: "/app", ReadOnly: true}}},
		}}
		digest := func(code string) (string, *HostFiles) {
			require.NoError(t, os.MkdirAll(source, 0o755))
			require.NoError(t, os.WriteFile(filepath.Join(source, "server.py"), []byte(code), 0o644))
			files := &HostFiles{}
			require.NoError(t, files.AddMounted(sys))
			identity, err := files.Identify("docker", sys, nil)
			require.NoError(t, err)
			return identity.Digest.String(), files
		}
		before, files := digest("correct")
		after, _ := digest("with a bug")
		require.Equal(t, counts, before != after, folder)
		require.Equal(t, counts, files.Unchanged() != nil, folder)
	}
}

func TestHowAFolderIsLaidOutIsPartOfTheSystem(t *testing.T) {
	for name, change := range map[string]string{
		"a file is moved":       "mv v2/b.conf v2/sub",
		"a link is turned":      "ln -sfn v2 current",
		"a file is added":       "echo new >v1/c.conf",
		"a script is made live": "chmod +x v1/a.conf",
	} {
		dir := t.TempDir()
		sys := system.System{Dir: dir,
			Services: []system.Service{{Mounts: []system.Mount{{Kind: system.MountHost, Source: dir}}}}}
		after := func(script string) (string, *HostFiles) {
			require.NoError(t, exec.CommandContext(t.Context(), "sh", "-ec", `cd "$0"; `+script, dir).Run())
			files := &HostFiles{}
			require.NoError(t, files.AddMounted(sys))
			identity, err := files.Identify("docker", sys, nil)
			require.NoError(t, err)
			return identity.Digest.String(), files
		}
		first, files := after("mkdir -p v1 v2/sub; echo a >v1/a.conf; echo b >v2/b.conf; ln -s v1 current")
		same, _ := after("mkdir .prothesis empty; touch .prothesis/lock v1/a.conf; chmod g+w v1/a.conf")
		require.Equal(t, first, same)
		require.NoError(t, files.Unchanged())
		other, _ := after(change)
		assert.NotEqual(t, first, other, name)
		assert.Error(t, files.Unchanged(), name)
	}
}

// A replay compares a system's digest with the one that an earlier release stored.
func TestASystemKeepsItsDigest(t *testing.T) {
	sys := system.System{
		Dir:      "/project",
		Services: []system.Service{{Name: "n1", Image: "db", VolumesFrom: []system.VolumesFrom{{Service: "n2"}}}},
		Volumes:  []system.Volume{{Name: "data"}},
		Storage:  1 << 30, Needs: []system.Need{{AnyOf: system.Images}},
	}
	identity, err := new(HostFiles).Identify("docker", sys, nil)
	require.NoError(t, err)
	assert.Equal(t, "ad80e71fd92290e25df234034d8e483192ee61e51dc0a477195462cec1e666ad", identity.Digest.String())
}
