package corpus

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/schema"
)

func TestCleanSealsOnlyWhatIsAbandoned(t *testing.T) {
	for worlds, want := range map[string]schema.Verdict{"PP": schema.Inconclusive, "PF": schema.Fail} {
		c := Open(t.TempDir())
		l, _, err := sample{worlds: worlds}.write(c)
		require.NoError(t, err)
		require.NoError(t, l.WriteDoc("world-0003/world.thesis", 3))
		for range 2 {
			require.NoError(t, clean(c))
			require.Equal(t, Running, c.State(l.Attempt()))
			require.DirExists(t, l.Scratch())
			require.Empty(t, index(t, c).Runs)
			// A missing lock file does not make the run dead.
			require.NoError(t, os.RemoveAll(c.path(locksDir)))
		}
		require.NoError(t, l.claim.folder.Unlock())
		require.NoError(t, l.claim.lock.Unlock())

		require.NoError(t, clean(c))
		requireWhole(t, c, Latest)
		e := entry(t, c, Latest)
		require.Equal(t, want, e.Verdict)
		require.Equal(t, []schema.Code{schema.RunAbandoned}, e.Reasons)
		require.Equal(t, schema.WorldSummary{Name: "world-0003", World: schema.Sum([]byte("3")), Reasons: e.Reasons}, e.Worlds[2])
		require.Len(t, index(t, c).Trials(), 2)
		require.NoDirExists(t, l.Scratch())
		require.False(t, c.IsLive(l.Attempt()))
	}
}

func TestCleanKeepsEveryByteOfAWreck(t *testing.T) {
	c := Open(t.TempDir())
	require.NoError(t, abandon(c))
	dir := c.path(liveDir, names(t, c.path(liveDir))[0])
	put(t, filepath.Join(dir, schema.RunFile), `{"sch`)
	put(t, filepath.Join(dir, "world-0001", "history.jsonl.zst"), "half packed")
	put(t, filepath.Join(dir, "world-0001", "events.jsonl.zst"), "rot")
	require.NoError(t, os.Symlink(c.project, filepath.Join(dir, "link")))
	require.NoError(t, clean(c))
	requireWhole(t, c, Latest)
	b, err := c.Bundle(Latest)
	require.NoError(t, err)
	require.Subset(t, b.Files(""), []string{"run.json", "run.json.broken", "world-0001/events.jsonl.zst.broken"})
	require.Len(t, names(t, c.path(trashDir)), 1)
}
