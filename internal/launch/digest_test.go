package launch

import (
	"os"
	"path/filepath"
	"testing"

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
			{Name: "n1", Mounts: []system.Mount{{Kind: system.MountHost, Source: source, Target: "/app", ReadOnly: true}}},
		}}
		digest := func(code string) (string, *hostFiles) {
			require.NoError(t, os.MkdirAll(source, 0o755))
			require.NoError(t, os.WriteFile(filepath.Join(source, "server.py"), []byte(code), 0o644))
			files := &hostFiles{}
			require.NoError(t, files.addMounted(sys))
			identity, err := identify(system.Docker, sys, nil, files)
			require.NoError(t, err)
			return identity.Digest.String(), files
		}
		before, files := digest("correct")
		after, _ := digest("with a bug")
		require.Equal(t, counts, before != after, folder)
		require.Equal(t, counts, files.Unchanged() != nil, folder)
	}
}
