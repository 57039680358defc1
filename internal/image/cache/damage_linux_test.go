package cache

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/schema"
)

const damageable = "d/a=1, d/gone=1, l -> d | d/.wh.gone, b=2"

// damages are done to the lower folders of damageable.
var damages = map[string]func(top, base string) error{
	"a file is deleted":     func(_, base string) error { return os.Remove(base + "/d/a") },
	"a deletion is lost":    func(top, _ string) error { return os.RemoveAll(top + "/d") },
	"a file is truncated":   func(_, base string) error { return os.Truncate(base+"/d/a", 0) },
	"a file is overwritten": func(top, _ string) error { return os.WriteFile(top+"/b", []byte("3"), 0o644) },
	"a file is added":       func(top, _ string) error { return os.WriteFile(top+"/d/new", nil, 0o644) },
	"a mode is changed":     func(_, base string) error { return os.Chmod(base+"/d/a", 0o600) },
	"a layer is deleted":    func(top, _ string) error { return os.RemoveAll(filepath.Dir(top)) },
	"a layer is moved":      func(top, _ string) error { return os.Rename(filepath.Dir(top), filepath.Dir(top)+".x") },
}

func TestDamageEndsARunAndIsMendedForTheNext(t *testing.T) {
	for name, damage := range damages {
		for _, watched := range []bool{true, false} {
			running, layers := newCache(t), layersOf(t, damageable)
			if !watched {
				running.watch.stop()
			}
			image := add(t, running, layers...)
			require.NoError(t, running.Unchanged(), name)
			want, folders := show(t, image), image.Root.Layers
			require.NoError(t, damage(folders[0], folders[len(folders)-1]), name)

			next := openAt(t, running.dir)
			mended, found, err := next.Get(t.Context(), image.ID)
			require.NoError(t, err, name)
			require.True(t, found, name)
			assert.Equal(t, want, show(t, mended), name)
			require.NoError(t, next.Unchanged(), name)
			requireReason(t, running.Unchanged(), schema.ImageChanged, "changed during the run")
		}
	}
}

func TestADamagedLayerStaysWhileItIsUsed(t *testing.T) {
	running, l := newCache(t), layerOf(t, "a=1, b=2")
	image := add(t, running, l)
	require.NoError(t, os.Remove(image.Root.Layers[0]+"/a"))
	require.NoError(t, os.Remove(running.path(blobItems(image)[0])))
	next := openAt(t, running.dir)
	mended := add(t, next, l)
	assert.Equal(t, "a=1, b=2", show(t, mended), "from the source")
	prune(t, running.dir, 0, false)
	assert.Equal(t, "b=2", show(t, image))

	require.NoError(t, running.Close())
	prune(t, running.dir, 0, false)
	assert.NoDirExists(t, image.Root.Layers[0])

	require.NoError(t, next.Close())
	require.NoError(t, os.Remove(mended.Root.Layers[0]+"/a"))
	add(t, openAt(t, running.dir), l)
	assert.NoDirExists(t, mended.Root.Layers[0], "what nothing uses goes when it is made again")
}

func TestTheChangeTimeShowsWhatElseIsHidden(t *testing.T) {
	c := newCache(t)
	if !canWhiteOut(filepath.Dir(c.dir)) {
		testenv.Need(t, "whiteouts", errors.New("layers here share files, so their change times do not count"))
	}
	file := add(t, c, layerOf(t, "a=1")).Root.Layers[0] + "/a"
	// The file system's clock may take some milliseconds to move.
	for range 1_000_000 {
		require.NoError(t, os.WriteFile(file, []byte("2"), 0o644))
		require.NoError(t, os.Chtimes(file, built, built))
		if c.Unchanged() != nil {
			return
		}
	}
	t.Fatal("the change was not seen")
}

func TestOtherPullsAndPrunesChangeNothing(t *testing.T) {
	for _, flat := range []bool{false, true} {
		running, base := newCache(t), layerOf(t, "a=1, b=2")
		other := openAt(t, running.dir)
		running.flat, other.flat = flat, flat
		image := add(t, running, base)
		add(t, other, base, layerOf(t, ".wh.a, c => b"))
		require.NoError(t, other.Close())
		require.Len(t, prune(t, running.dir, 0, false).Removed, 1)
		require.NoError(t, running.Unchanged())
		assert.Equal(t, image, add(t, openAt(t, running.dir), base))
	}
}

func TestAWatchThatIsTooLargeIsGivenUp(t *testing.T) {
	c := newCache(t)
	if !c.watch.start(c.dir) {
		testenv.Need(t, "a watch on files", errors.New("this file system cannot be watched"))
	}
	c.watch.left = 2
	add(t, c, layerOf(t, "d/a=1"))
	assert.True(t, c.watch.isQuiet())
	add(t, c, layerOf(t, "b=1"))
	assert.False(t, c.watch.isQuiet())
	assert.NoError(t, c.Unchanged())
}
