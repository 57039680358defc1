package engine

import (
	"archive/tar"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/thesis/thesis/internal/system"
)

func packed(t *testing.T, extra map[string]string) (names []string) {
	dir := t.TempDir()
	files := map[string]string{"Dockerfile": "FROM scratch", "a": "", "bin/kv": "", "bin/other": "", "x/y/z.go": "", ".prothesis/lock": "", "x/.prothesis/lock": ""}
	for _, set := range []map[string]string{files, extra} {
		for name, text := range set {
			require.NoError(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o755))
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
		}
	}
	j, err := openJob(system.Build{Context: dir, Dockerfile: filepath.Join(dir, "Dockerfile")}, "", nil)
	require.NoError(t, err)
	archive := pipe(func(w *tar.Writer) error { return j.folders[mainContext].pack(t.Context(), w) })
	defer archive.Close()
	for r := tar.NewReader(archive); ; {
		h, err := r.Next()
		if err == io.EOF {
			return names
		}
		require.NoError(t, err)
		if h.Typeflag == tar.TypeReg {
			names = append(names, h.Name)
		}
	}
}

func TestContextHoldsWhatIsNotIgnoredAndNeverTheEvidence(t *testing.T) {
	require.Equal(t, []string{"Dockerfile", "a", "bin/kv", "bin/other", "x/y/z.go"}, packed(t, nil))
	const only = "# comment\n*\n!bin/kv\n!**/*.go\n!.prothesis\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(only)
	require.NoError(t, err)
	for _, text := range []string{only, "\ufeff" + strings.ReplaceAll(only, "\n", "\r\n"), strings.ReplaceAll(only, "\n", "\r"), utf16} {
		require.Equal(t, []string{"bin/kv", "x/y/z.go"}, packed(t, map[string]string{".dockerignore": text}), "%q", text)
	}
	require.Equal(t, []string{"a"}, packed(t, map[string]string{".dockerignore": only, "Dockerfile.dockerignore": "*\n!a"}))
}

func TestAFileThatCannotBeSentFailsTheBuild(t *testing.T) {
	j, err := openJob(system.Build{Context: t.TempDir(), Inline: "FROM scratch"}, "", nil)
	require.NoError(t, err)
	require.NoError(t, j.outcome(t.Context(), "id", nil))
	_, err = j.folders[mainContext].Open("gone")
	require.Error(t, err)
	require.ErrorContains(t, j.outcome(t.Context(), "id", nil), "reading the build context: open ")
}
