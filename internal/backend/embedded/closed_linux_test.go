package embedded

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/system"
)

func TestAFolderIsClosedOnlyIfNobodyCouldWriteToIt(t *testing.T) {
	root := system.Root{
		Layers: []string{t.TempDir()}, Defaults: system.Defaults{Command: []string{"serve"}},
		Owners: map[string]system.Owner{"/roots": {}, "/own": {UID: 70}, "/group": {GID: 8}, "/open": {}},
	}
	for name, mode := range map[string]fs.FileMode{
		"roots": 0o755, "own": 0o755, "group": 0o775, "open": 0o777, "unknown": 0o755,
	} {
		dir := filepath.Join(root.Layers[0], name)
		require.NoError(t, os.Mkdir(dir, 0o700))
		require.NoError(t, os.Chmod(dir, mode))
	}
	at := func(user, target string) system.Service {
		return system.Service{
			Hostname: "db", Root: root, User: user, WorkingDir: target,
			Mounts: []system.Mount{{Kind: system.MountVolume, Source: "v", Target: target}},
		}
	}
	closed := func(services ...system.Service) bool { return isClosedVolume(services, "v") }
	for target, want := range map[string]bool{
		"/absent": true, "/roots": true, "/own": false, "/group": false, "/open": false, "/unknown": false,
	} {
		svc := at("70:8", target)
		assert.Equal(t, want, closed(svc), target)
		_, hidden := closedWorkingDir(svc)
		assert.False(t, hidden, target)
		svc.Mounts = nil
		_, got := closedWorkingDir(svc)
		assert.Equal(t, target == "/roots", got, target)
	}
	assert.True(t, closed(at("70:9", "/group")))
	assert.False(t, closed(at("70", "/absent"), at("0", "/absent")), "root may chown it")
	assert.False(t, closed(at("70", "/absent"), at("71", "/own")), "the other image may fill it")
	hooked, program, reader := at("70", "/absent"), at("70", "/absent"), at("0", "/absent")
	hooked.Lifecycle.PostStart = []system.Hook{{User: "root"}}
	program.Root, reader.Mounts[0].ReadOnly = system.Root{}, true
	assert.False(t, closed(hooked))
	assert.False(t, closed(at("70", "/absent"), program))
	assert.True(t, closed(at("70", "/absent"), reader))
}
