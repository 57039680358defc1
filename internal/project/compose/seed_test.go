package compose

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/system"
)

func TestAFolderThatIsNotEmptyIsASeed(t *testing.T) {
	sys := load(t, one+"    volumes: [./d:/data]\n    user: $NOT_SET\n"+
		"  b: {image: x, volumes: [./d/sub:/sub]}\n-- d/sub/wal --\n")
	require.Equal(t, []system.Volume{{Name: "bind-a-data", Seed: filepath.Join(sys.Dir, "d")}}, sys.Volumes)
	require.Equal(t, []string{
		"compose.yaml:4: ./d is a seed: each world starts with a copy. " +
			"If it holds old data, give service a `x-thesis: {binds: {/data: fresh}}`",
		"compose.yaml:6: ./d/sub is a seed: each world starts with a copy. " +
			"If it holds old data, give service b `x-thesis: {binds: {/sub: fresh}}`",
		"compose.yaml:5: the variable NOT_SET is not set, and is blank",
	}, sys.NotesOn(onEmbedded))
	require.Empty(t, load(t, one+"    volumes: [./d:/d]\n    x-thesis: {binds: {/d: seed}}\n-- d/f --\n").Notes)
}

func TestASeedLeavesOutWhatNoServiceSees(t *testing.T) {
	const files = "-- modules/m --\n-- src/modules/m --\n"
	for more, want := range map[string][]string{
		"":                                      {"modules"},
		"    x-thesis: {binds: {/app: seed}}\n": nil,
		"  b: {image: x, volumes: [.:/b]}\n":    nil,
		"  b: {image: x, volumes: [./modules/m:/m]}\n":            nil,
		"  b: {image: x, volumes_from: [a]}\n":                    {"modules"},
		"  b: {image: x, volumes: [./src:/b, /b/modules]}\n":      {"modules"},
		"  b: {image: x, volumes: [.:/b], tmpfs: [/b/modules]}\n": {"modules"},
	} {
		sys := load(t, one+"    volumes: [.:/app, /app/modules]\n"+more+files)
		assert.Equal(t, want, (&storage{reader: &reader{sys: sys}}).volumeOf(copied{volume: "bind-a-app"}).Omit, more)
	}
}

func TestASeedShedsWhatItCanToFit(t *testing.T) {
	for large, want := range map[string]string{
		"modules/m": "", ".git/pack": "the copy of ./ lacks .git", "data": "./ is larger than 1 GiB",
	} {
		dir := project(t, one+"    volumes: [.:/app, /app/modules]\n"+
			"    x-thesis: {binds: {/app: seed}}\n-- "+large+" --\n")
		require.NoError(t, os.Truncate(filepath.Join(dir, large), maxSeed+1))
		switch sys, err := Load(t.Context(), Options{Dir: dir}); large {
		case "data":
			require.ErrorContains(t, err, want)
		case ".git/pack":
			require.Contains(t, sys.NotesOn(onDocker)[0], want)
		default:
			require.NoError(t, err)
			require.Empty(t, sys.Notes)
		}
	}
}

func TestWhichFoldersAreTheHostsOwn(t *testing.T) {
	home := realPath(t.TempDir())
	t.Setenv("HOME", home)
	require.NoError(t, os.MkdirAll(filepath.Join(home, ".git"), 0o755))
	require.NoError(t, os.MkdirAll(filepath.Join(home, ".ci/repo/.git"), 0o755))
	isHostsOwn := func(project, source string) bool {
		return (&storage{reader: newReader(Options{Dir: filepath.Join(home, project)})}).isHostsOwn(source)
	}
	for source, want := range map[string]bool{
		home: true, filepath.Dir(home): true, home + "/.ssh": true, "/home/other": true, "/var/lib/mysql": true,
		"/tmp": true, home + "/shop/.data": false, home + "/sibling": false, "/srv/shop": false,
	} {
		assert.Equal(t, want, isHostsOwn("shop", source), source)
	}
	assert.False(t, isHostsOwn(".ci/repo/test", home+"/.ci/repo"))
}
