package corpus

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/schema"
)

func TestNames(t *testing.T) {
	c := Open(t.TempDir())
	_, err := c.Bundle(Latest)
	requireCode(t, schema.CorpusEmpty, err)
	require.NoDirExists(t, c.Dir())

	first, second := seal(t, c, sample{worlds: "PFP"}), seal(t, c, sample{worlds: "PP"})
	for name, want := range map[string]string{
		Latest: second, first: first, first[:22]: first, first[13:]: first, c.path(first) + "/": first,
	} {
		b, err := c.Bundle(name)
		require.NoError(t, err, name)
		require.Equal(t, want, b.ID)
	}
	_, err = c.Bundle("r_")
	requireCode(t, schema.ConfigInvalid, err, first, second)
	for _, name := range []string{"", "..", "r_1999", ".live"} {
		_, err = c.Bundle(name)
		requireCode(t, schema.ConfigInvalid, err, "no run is named")
	}
	for name, want := range map[string]string{first: "world-0002", first + "/world-0003": "world-0003",
		"latest/world-0001/": "world-0001"} {
		_, w, err := c.World(name)
		require.NoError(t, err)
		require.Equal(t, want, w.Name)
	}
	for _, name := range []string{second, second + "/world-0003"} {
		_, _, err = c.World(name)
		requireCode(t, schema.ConfigInvalid, err, "world-0002 (PASS)")
	}
}

func TestReadersHandOutOnlySealedBytes(t *testing.T) {
	c := Open(t.TempDir())
	b, err := c.Bundle(seal(t, c, sample{worlds: "F"}))
	require.NoError(t, err)
	r, err := b.Open("world-0001/history.jsonl")
	require.NoError(t, err)
	data, err := io.ReadAll(r)
	require.NoError(t, err)
	require.NoError(t, r.Close())
	require.Equal(t, contentOf("history.jsonl"), string(data))
	result, err := b.Result("world-0001")
	require.NoError(t, err)
	require.Equal(t, schema.Fail, result.Verdict)
	dest := t.TempDir()
	require.NoError(t, b.Unpack("world-0001", dest))
	require.Equal(t, contentOf("logs/n1.log"), string(read(t, dest, "logs/n1.log")))
	_, err = b.ReadFile("world-0001/logs/n9.log")
	require.ErrorIs(t, err, fs.ErrNotExist)

	put(t, filepath.Join(b.Dir, "world-0001/history.jsonl.zst"), string(read(t, b.Dir, "world-0001/logs/n1.log.zst")))
	_, err = b.Open("world-0001/history.jsonl")
	requireCode(t, schema.EvidenceDamaged, err, "history.jsonl.zst is changed")
	requireCode(t, schema.EvidenceDamaged, b.Unpack("world-0001", t.TempDir()))
}

func TestExamineNamesEachKindOfDamage(t *testing.T) {
	const history = "world-0001/history.jsonl.zst"
	edit := func(name, from, to string) func(*testing.T, string) {
		return func(t *testing.T, dir string) {
			old := string(read(t, dir, name))
			require.Contains(t, old, from)
			put(t, filepath.Join(dir, name), strings.Replace(old, from, to, 1))
		}
	}
	remove := func(name string) func(*testing.T, string) {
		return func(t *testing.T, dir string) { require.NoError(t, os.RemoveAll(filepath.Join(dir, name))) }
	}
	for name, tc := range map[string]struct {
		damage func(t *testing.T, dir string)
		want   string
	}{
		"verdict":       {edit("verdict.json", "FAIL", "PASS"), "verdict.json is changed"},
		"result":        {edit("world-0001/result.json", "FAIL", "PASS"), "world-0001/result.json is changed"},
		"listed path":   {edit("MANIFEST.json", "n1.log", "n2.log"), "MANIFEST.json is changed"},
		"listed size":   {edit("MANIFEST.json", `"size":2400`, `"size":2401`), history + " is changed"},
		"false removal": {edit("MANIFEST.json", `result.json",`, `result.json","removed":true,`), "no log or history"},
		"later format":  {edit("MANIFEST.json", "manifest/1", "manifest/2"), "this version of thesis reads"},
		"journal":       {edit("../journal.jsonl", "FAIL", "PASS"), "journal.jsonl is changed"},
		"no history":    {remove(history), history + " is missing"},
		"no manifest":   {remove("MANIFEST.json"), "MANIFEST.json is missing"},
		"no folder":     {remove(""), "its folder is missing"},
		"extra": {func(t *testing.T, dir string) { put(t, dir+"/world-0001/.note", "") },
			"world-0001/.note is extra"},
		"plain twin": {func(t *testing.T, dir string) { put(t, dir+"/world-0001/history.jsonl", "") },
			"history.jsonl is extra"},
		"cut": {func(t *testing.T, dir string) {
			require.NoError(t, os.Truncate(filepath.Join(dir, history), 20))
		}, history + " is changed"},
		"appended": {func(t *testing.T, dir string) {
			put(t, filepath.Join(dir, history), string(read(t, dir, history))+"x")
		}, history + " is changed"},
		"link": {func(t *testing.T, dir string) {
			outside := filepath.Join(t.TempDir(), "copy")
			require.NoError(t, os.Rename(filepath.Join(dir, history), outside))
			require.NoError(t, os.Symlink(outside, filepath.Join(dir, history)))
		}, "not a regular file"},
	} {
		t.Run(name, func(t *testing.T) {
			c := Open(t.TempDir())
			id := seal(t, c, sample{worlds: "F"})
			_, damage := c.Examine(entry(t, c, id), Thorough)
			require.Empty(t, damage)
			tc.damage(t, c.path(id))
			_, damage = c.Examine(entry(t, c, id), Thorough)
			require.Len(t, damage, 1)
			require.Contains(t, damage[0].String(), tc.want)
		})
	}
}

func TestACopiedFolderIsDamageAndCountsOnce(t *testing.T) {
	c := Open(t.TempDir())
	id := seal(t, c, sample{worlds: "PF"})
	require.NoError(t, os.CopyFS(c.path(id+" copy"), os.DirFS(c.path(id))))
	require.Len(t, index(t, c).Trials(), 2)
	_, damage := c.Examine(entry(t, c, id+" copy"), Thorough)
	require.Equal(t, []Damage{{".", Changed, "it holds the bundle of " + id}}, damage)
}

func TestATornLastRowLosesNoOtherRow(t *testing.T) {
	c := Open(t.TempDir())
	gone, torn := seal(t, c, sample{worlds: "F"}), seal(t, c, sample{worlds: "PP"})
	require.NoError(t, os.RemoveAll(c.path(gone)))
	whole := read(t, c.Dir(), journalFile)
	later := schema.JournalRow{Event: schema.JournalSwept, Run: gone}
	for cut := bytes.LastIndexByte(whole[:len(whole)-1], '\n'); cut < len(whole); cut += 7 {
		put(t, c.path(journalFile), string(whole[:cut]))
		require.NoError(t, c.record(later))
		x := index(t, c)
		require.Len(t, x.Trials(), 3)
		require.Equal(t, Swept, entry(t, c, gone).Place, "the row before or after the torn one was lost")
		require.Equal(t, Stored, entry(t, c, torn).Place)
		require.LessOrEqual(t, x.Torn, 1)
	}
}

func TestTheJournalIsNeverWrittenThroughALink(t *testing.T) {
	c := Open(t.TempDir())
	require.NoError(t, c.prepare())
	outside := filepath.Join(t.TempDir(), "other")
	require.NoError(t, os.Symlink(outside, c.path(journalFile)))
	_, err := c.Begin(t.Context(), schema.Run{})
	requireCode(t, schema.EvidenceDamaged, err, "not a regular file")
	require.NoFileExists(t, outside)
}

// Callers name a run's damage by the first, so a stray file must not stand for a lost one.
func TestAnExtraFileIsTheLeastOfTheDamage(t *testing.T) {
	c := Open(t.TempDir())
	id := seal(t, c, sample{worlds: "P"})
	put(t, c.path(id, ".DS_Store"), "")
	require.NoError(t, os.Remove(c.path(id, "world-0001", "history.jsonl.zst")))
	_, damage := c.Examine(entry(t, c, id), Thorough)
	require.Len(t, damage, 2)
	require.Equal(t, []DamageKind{Missing, Extra}, []DamageKind{damage[0].Kind, damage[1].Kind})
}
