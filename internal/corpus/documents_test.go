package corpus

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/schema"
)

func TestAnArchivesDocumentsAreBoundedBeforeTheyAreRead(t *testing.T) {
	// The content never comes, so only the header can bring about the refusal.
	var announced bytes.Buffer
	require.NoError(t, compress(&announced, func(w io.Writer) error {
		return tar.NewWriter(w).WriteHeader(&tar.Header{Name: "run/" + schema.ManifestFile, Size: 64<<20 + 1})
	}))
	manifest := func(text string) member { return member{tar.Header{Name: schema.ManifestFile}, []byte(text)} }
	listing := func(name string, size int64, data string) []byte {
		files := []schema.ManifestEntry{{Path: name, Size: size, SHA256: schema.Sum([]byte(data))}}
		text, err := json.Marshal(schema.Manifest{
			Schema: schema.ManifestSchema, Files: files, BundleSHA: schema.BundleSHA(files),
		})
		require.NoError(t, err)
		return archiveOf(t, []member{manifest(string(text)), {tar.Header{Name: name}, []byte(data)}}, 0)
	}
	items, deep := `{"files":[`+strings.Repeat("0,", 1<<20)+"0]}", strings.Repeat("[", 9000)
	// A frame's header, with a window of 1 GiB, and an empty last block.
	window := slices.Concat([]byte("\x28\xb5\x2f\xfd\x00"), []byte{20 << 3, 1, 0, 0})
	for _, c := range []struct {
		archive []byte
		says    string
	}{
		{announced.Bytes(), `"run/MANIFEST.json" has 67108865 bytes, and the limit for a document is 64 MiB`},
		{archiveOf(t, []member{manifest(items)}, 0), `"MANIFEST.json" is refused: its lists have more than 1048576`},
		{listing("verdict.json.zst", 100<<20, ""), `"verdict.json.zst" has 104857600 bytes`},
		{listing("verdict.json", int64(len(items)), items), `"verdict.json" is refused: its lists`},
		{listing("w/world.thesis", 9000, deep), `"w/world.thesis" is refused: it has more than 8388608 values`},
		{window, "a window of more than 128 MiB"},
	} {
		_, err := Extract(bytes.NewReader(c.archive), t.TempDir(), DefaultImportLimit)
		requireCode(t, schema.ConfigInvalid, err, c.says)
	}
	_, err := Extract(bytes.NewReader(announced.Bytes()), t.TempDir(), 2*DefaultImportLimit)
	requireCode(t, schema.EvidenceDamaged, err, "cut short")
}

func TestAFoldersManifestIsBoundedBeforeItIsRead(t *testing.T) {
	c := Open(t.TempDir())
	id := seal(t, c, sample{worlds: "P"})
	put(t, c.path(id, schema.ManifestFile), "")
	require.NoError(t, os.Truncate(c.path(id, schema.ManifestFile), maxDocument+1))
	_, err := c.Bundle(id)
	requireCode(t, schema.EvidenceDamaged, err, "it has 268435457 bytes, and the limit is 268435456")
}
