package corpus

import (
	"archive/tar"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/schema"
)

type member struct {
	tar.Header
	data []byte
}

func members(t *testing.T, archive []byte) (all []member) {
	t.Helper()
	plain, err := decompress(io.NopCloser(bytes.NewReader(archive)))
	require.NoError(t, err)
	for r := tar.NewReader(plain); ; {
		h, err := r.Next()
		if err != nil {
			require.ErrorIs(t, err, io.EOF)
			return all
		}
		data, err := io.ReadAll(r)
		require.NoError(t, err)
		all = append(all, member{tar.Header{Name: h.Name}, data})
	}
}

func archiveOf(t *testing.T, all []member, padding int) []byte {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, compress(&out, func(w io.Writer) error {
		archive := tar.NewWriter(w)
		for _, m := range all {
			m.Size = int64(len(m.data))
			require.NoError(t, archive.WriteHeader(&m.Header))
			_, err := archive.Write(m.data)
			require.NoError(t, err)
		}
		require.NoError(t, archive.Close())
		_, err := w.Write(make([]byte, padding))
		return err
	}))
	return out.Bytes()
}

func TestImportIsIdempotentAndMends(t *testing.T) {
	from, c := Open(t.TempDir()), Open(t.TempDir())
	id := seal(t, from, sample{worlds: "PP"})
	archive := export(t, from, id)
	for _, step := range []struct {
		before func()
		want   ImportResult
	}{
		{func() {}, Added},
		{func() {}, Present},
		{func() { mustPrune(t, c, Policy{}) }, Restored},
		{func() { mustPrune(t, c, Policy{}); require.NoError(t, sweep(c)) }, Added},
		{func() { mustPrune(t, c, Policy{Slim: true}); require.NoError(t, sweep(c)) }, Repaired},
		{func() { put(t, c.path(id, "verdict.json"), "rot") }, Repaired},
	} {
		step.before()
		result, err := importBytes(c, archive)
		require.NoError(t, err)
		require.Equal(t, step.want, result)
		requireWhole(t, c, id)
		require.Len(t, index(t, c).Trials(), 2)
		require.Equal(t, archive, export(t, c, id))
	}

	mustPrune(t, from, Policy{Slim: true})
	result, err := importBytes(c, export(t, from, id))
	require.NoError(t, err)
	require.Equal(t, Present, result)
	requireWhole(t, c, id)
}

func TestASlimCopyReplacesNoSoundHistory(t *testing.T) {
	from, c := Open(t.TempDir()), Open(t.TempDir())
	id := seal(t, from, sample{worlds: "P"})
	_, err := importBytes(c, export(t, from, id))
	require.NoError(t, err)
	mustPrune(t, from, Policy{Slim: true})
	slim := export(t, from, id)

	put(t, c.path(id, "verdict.json"), "rot")
	put(t, c.path(id, "world-0001", "logs", "n1.log.zst"), "rot")
	_, err = importBytes(c, slim)
	requireCode(t, schema.EvidenceRemoved, err, "world-0001/history.jsonl.zst")
	require.FileExists(t, c.path(id, "world-0001", "history.jsonl.zst"))

	put(t, c.path(id, "world-0001", "history.jsonl.zst"), "rot")
	result, err := importBytes(c, slim)
	require.NoError(t, err)
	require.Equal(t, Repaired, result)
}

func TestImportTakesWhatTarWrites(t *testing.T) {
	from := Open(t.TempDir())
	id := seal(t, from, sample{worlds: "P"})
	for _, top := range []string{"", "./", "./" + id + "/", "evidence/"} {
		all := members(t, export(t, from, id))
		for i := range all {
			all[i].Name = top + strings.TrimPrefix(all[i].Name, id+"/")
		}
		all = append(all, member{Header: tar.Header{Name: top + "world-0001/", Typeflag: tar.TypeDir}})
		slices.Reverse(all)
		c := Open(t.TempDir())
		_, err := importBytes(c, archiveOf(t, all, 10240))
		require.NoError(t, err, top)
		requireWhole(t, c, id)
	}
}

func TestImportRefuses(t *testing.T) {
	from := Open(t.TempDir())
	id := seal(t, from, sample{worlds: "F"})
	good := export(t, from, id)
	all := members(t, good)
	outside := filepath.Join(t.TempDir(), "outside")
	with := func(h tar.Header, size int) []byte {
		return archiveOf(t, append([]member{{h, make([]byte, size)}}, all...), 0)
	}
	edited := func(name string, edit func([]byte) []byte) []byte {
		changed := slices.Clone(all)
		i := slices.IndexFunc(changed, func(m member) bool { return strings.HasSuffix(m.Name, name) })
		changed[i].data = edit(changed[i].data)
		return archiveOf(t, changed, 0)
	}
	const limit = 1e6
	for name, tc := range map[string]struct {
		archive []byte
		code    schema.Code
		says    string
	}{
		"symlink": {with(tar.Header{Name: id + "/l", Typeflag: tar.TypeSymlink, Linkname: outside}, 0),
			schema.ConfigInvalid, "is a link"},
		"hard link": {with(tar.Header{Name: id + "/l", Typeflag: tar.TypeLink, Linkname: outside}, 0),
			schema.ConfigInvalid, "is a link"},
		"pipe": {with(tar.Header{Name: id + "/p", Typeflag: tar.TypeFifo}, 0), schema.ConfigInvalid,
			"not a regular file"},
		"dots":       {with(tar.Header{Name: id + "/../../../x"}, 1), schema.ConfigInvalid, "would leave"},
		"absolute":   {with(tar.Header{Name: outside}, 1), schema.ConfigInvalid, "would leave"},
		"backslash":  {with(tar.Header{Name: `..\x`}, 1), schema.ConfigInvalid, "would leave"},
		"second top": {with(tar.Header{Name: "other/x"}, 1), schema.ConfigInvalid, "outside the run's folder"},
		"twice":      {with(tar.Header{Name: id + "/run.json"}, 1), schema.ConfigInvalid, "twice"},
		"large":      {with(tar.Header{Name: id + "/x"}, limit+1), schema.ConfigInvalid, "past the limit of 1.0 MB"},
		"padded":     {archiveOf(t, all, 4<<20), schema.ConfigInvalid, "more than its entries"},
		"joined":     {slices.Concat(good, good), schema.ConfigInvalid, "more than its entries"},
		"large inside": {edited("MANIFEST.json", func(b []byte) []byte {
			return bytes.Replace(b, []byte(`"size":2400`), []byte(`"size":2400000`), 1)
		}), schema.ConfigInvalid, "past the limit"},
		"no manifest": {archiveOf(t, all[1:], 0), schema.ConfigInvalid, "no MANIFEST.json"},
		"empty":       {nil, schema.ConfigInvalid, "no MANIFEST.json"},
		"not zstd":    {[]byte("PK\x03\x04 and so on"), schema.ConfigInvalid, "not a .tar.zst"},
		"cut":         {good[:len(good)-2], schema.EvidenceDamaged, "cut short"},
		"extra":       {with(tar.Header{Name: id + "/x"}, 1), schema.EvidenceDamaged, "x is extra"},
		"missing":     {archiveOf(t, all[:len(all)-1], 0), schema.EvidenceDamaged, "world.thesis is missing"},
		"changed": {edited("result.json", func(b []byte) []byte {
			return bytes.Replace(b, []byte("FAIL"), []byte("PASS"), 1)
		}), schema.EvidenceDamaged, "result.json is changed"},
	} {
		t.Run(name, func(t *testing.T) {
			c := Open(t.TempDir())
			_, _, err := c.Import(t.Context(), bytes.NewReader(tc.archive), limit, nil)
			requireCode(t, tc.code, err, tc.says)
			require.Empty(t, index(t, c).Runs)
			require.Empty(t, names(t, c.path(scratchDir)))
			require.NoFileExists(t, outside)
		})
	}
}

func TestExportRefusesDamageAndLeavesNoFile(t *testing.T) {
	c, out := Open(t.TempDir()), t.TempDir()
	b, err := c.Bundle(seal(t, c, sample{worlds: "P"}))
	require.NoError(t, err)
	requireCode(t, schema.ConfigInvalid, b.ExportFile(filepath.Join(b.Dir, "a.tar.zst")))
	requireCode(t, schema.ConfigInvalid, b.ExportFile(c.path(journalFile)))
	requireCode(t, schema.ConfigInvalid, b.ExportFile(out))
	requireCode(t, schema.ConfigInvalid, b.ExportFile(filepath.Join(out, "absent", "a.tar.zst")))
	require.NoError(t, os.Remove(filepath.Join(b.Dir, "world-0001", "result.json")))
	requireCode(t, schema.EvidenceDamaged, b.ExportFile(filepath.Join(out, "a.tar.zst")), "result.json is missing")
	require.Empty(t, names(t, out))
}
