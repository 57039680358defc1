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
	c, err := openContext(system.Build{Context: dir, Dockerfile: filepath.Join(dir, "Dockerfile")})
	require.NoError(t, err)
	archive := pipe(c.pack)
	defer archive.Close()
	for r := tar.NewReader(archive); ; {
		h, err := r.Next()
		if err == io.EOF {
			return names
		}
		require.NoError(t, err)
		if h.Typeflag == tar.TypeReg && h.Name != c.dockerfileName && h.Name != ignoreName {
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

func TestWhatNeedsBuildKit(t *testing.T) {
	for line, needs := range map[string]bool{
		"RUN --mount=type=cache,target=/c make":  true,
		"run \\\n  --network=none make":          true,
		"COPY --from=a --chmod=755 x y":          true,
		"COPY <<EOF /x":                          true,
		"RUN cat <<-'END' > x":                   true,
		"FROM --platform=$BUILDPLATFORM golang":  true,
		"ARG TARGETARCH":                         true,
		"COPY --from=a --chown=1 x y":            false,
		"RUN make --jobs 2 && echo $((1 << 4))":  false,
		"# RUN --mount=type=cache,target=/c one": false,
	} {
		require.Equal(t, needs, buildKitOnly.MatchString("FROM scratch\n"+line+"\n"), line)
	}
}
