package corpus

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/schema"
)

// The bundle is checked as docs/corpus.md describes it, with none of this package's readers.
func TestSealWritesTheDocumentedFormat(t *testing.T) {
	c := Open(t.TempDir())
	require.NoDirExists(t, c.Dir())
	started := time.Date(2026, 12, 25, 23, 30, 0, 0, time.FixedZone("west", -3600))
	l, err := c.Begin(t.Context(), schema.Run{Started: started, Command: "run", Profile: "default"})
	require.NoError(t, err)
	require.NoError(t, l.WriteDoc("world-0001/world.thesis", map[string]int{"b": 1, "a": 2}))
	require.Error(t, l.WriteDoc("../outside", 1))
	require.NoError(t, os.WriteFile(filepath.Join(l.Dir(), "world-0001", "history.jsonl"), []byte("{}\n"), 0o666))
	require.NoError(t, l.Pack(filepath.Join(l.Dir(), "world-0001")))
	require.NoError(t, os.WriteFile(filepath.Join(l.Dir(), "world-0001", "empty.log"), nil, 0o666))
	require.NoError(t, os.WriteFile(filepath.Join(l.Scratch(), "oracle"), nil, 0o666))
	bug := schema.Finding{Bug: schema.Bug{Oracle: "o", Class: "stale-read"}, Message: "the witness's sentence"}
	id, dir, err := l.Seal(schema.RunVerdict{Verdict: schema.Fail, Worlds: []schema.Outcome{
		{Name: "world-0001", Verdict: schema.Fail, Violations: []schema.Finding{bug}},
	}})
	require.NoError(t, err)
	require.NoDirExists(t, l.Scratch())
	require.NoDirExists(t, l.Dir())

	var manifest struct {
		Files []struct {
			Path, SHA256 string
			Size         int
		}
		BundleSHA string `json:"bundle_sha"`
	}
	require.NoError(t, json.Unmarshal(read(t, dir, "MANIFEST.json"), &manifest))
	dec, err := zstd.NewReader(nil)
	require.NoError(t, err)
	defer dec.Close()
	var paths []string
	all := sha256.New()
	for _, f := range manifest.Files {
		data := read(t, dir, f.Path)
		if strings.HasSuffix(f.Path, ".zst") {
			require.True(t, bytes.HasPrefix(data, []byte{0x28, 0xb5, 0x2f, 0xfd}), "%s is no zstd frame", f.Path)
			data, err = dec.DecodeAll(data, nil)
			require.NoError(t, err)
		}
		name, sum := sha256.Sum256([]byte(f.Path)), sha256.Sum256(data)
		require.Equal(t, hex.EncodeToString(sum[:]), f.SHA256)
		require.Len(t, data, f.Size)
		all.Write(append(name[:], sum[:]...))
		paths = append(paths, f.Path)
	}
	require.Equal(t, []string{"run.json", "verdict.json", "world-0001/empty.log.zst", "world-0001/history.jsonl.zst", "world-0001/world.thesis"}, paths)
	require.Equal(t, hex.EncodeToString(all.Sum(nil)), manifest.BundleSHA)
	require.Equal(t, "r_2026_12_26_"+manifest.BundleSHA[:12], id)
	require.Equal(t, `{"a":2,"b":1}`, string(read(t, dir, "world-0001/world.thesis")))
	require.Equal(t, "*\n", string(read(t, c.Dir(), ".gitignore")))

	rows := strings.Split(string(read(t, c.Dir(), "journal.jsonl")), "\n")
	require.Len(t, rows, 3)
	require.Contains(t, rows[0], `"event":"started"`)
	require.Contains(t, rows[1], `"class":"stale-read"`)
	require.NotContains(t, rows[1], "sentence")
}

func TestSlotMakesAFurtherWorldWait(t *testing.T) {
	c := Open(t.TempDir())
	never := func(what string) { t.Error("waited for", what) }
	first, err := c.Slot(t.Context(), 2, never)
	require.NoError(t, err)
	second, err := c.Slot(t.Context(), 2, never)
	require.NoError(t, err)
	defer second()

	ctx, cancel := context.WithCancel(t.Context())
	_, err = c.Slot(ctx, 2, func(string) { cancel() })
	require.ErrorIs(t, err, context.Canceled)

	var said string
	third, err := c.Slot(t.Context(), 2, func(what string) { said = what; first() })
	require.NoError(t, err)
	third()
	require.Regexp(t, `at most 2 at once \(now in process \d+\)`, said)
}

func read(t *testing.T, elem ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(elem...))
	require.NoError(t, err)
	return data
}
