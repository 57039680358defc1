package lock

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/thesis/thesis/pkg/schema"
)

var (
	installed = schema.Program{SHA256: schema.Sum([]byte("here")), Version: "0.1.0", Toolchain: "go1"}
	elsewhere = schema.Sum([]byte("there"))
	ownLine   = installed.SHA256.String() + "  thesis_0.1.0_" + strings.ReplaceAll(Platform, "/", "_") + "/thesis-oracle\n"
	otherLine = elsewhere.String() + "  thesis_0.1.0_windows_riscv64/thesis-oracle.exe\n"
	checksums = elsewhere.String() + "  thesis_0.1.0_amd64.deb\n" + ownLine + otherLine
)

func withRelease(t *testing.T, text string) (map[string]schema.Program, error) {
	path := filepath.Join(t.TempDir(), "SHA256SUMS")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	l := schema.Lock{Programs: map[string]map[string]schema.Program{OracleName: {Platform: installed}}}
	_, err := AddRelease(l, path)
	return l.Programs[OracleName], err
}

func TestChecksumsReadAlikeHoweverTheyWereSaved(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(checksums)
	require.NoError(t, err)
	for _, text := range []string{
		checksums, "\ufeff" + checksums, wide, strings.TrimSpace(checksums), strings.ReplaceAll(checksums, "\n", "\r\n"),
		strings.ReplaceAll(checksums, "  ", " *./dist/"), "# a note\n\n" + checksums + checksums,
		strings.ReplaceAll(checksums, elsewhere.String(), strings.ToUpper(elsewhere.String())),
	} {
		got, err := withRelease(t, text)
		require.NoError(t, err, text)
		assert.Equal(t, map[string]schema.Program{Platform: installed, "windows/riscv64": {SHA256: elsewhere, Version: "0.1.0", Toolchain: "go1"}}, got)
	}
}

func TestChecksumsOfAnotherBuildAreRefused(t *testing.T) {
	for want, text := range map[string]string{
		"is of another build":             strings.ReplaceAll(checksums, installed.SHA256.String(), elsewhere.String()),
		"lists no thesis-oracle for":      otherLine,
		"it lists no thesis-oracle":       "",
		"line 2 is not a SHA-256":         ownLine + otherLine[1:],
		"line 2 is of a second release":   ownLine + strings.ReplaceAll(otherLine, "0.1.0", "0.2.0"),
		"line 4 is of a second release":   checksums + strings.ReplaceAll(otherLine, elsewhere.String(), installed.SHA256.String()),
		"it is larger than 1048576 bytes": strings.Repeat(checksums, 5000),
	} {
		got, err := withRelease(t, text)
		require.ErrorContains(t, err, want)
		assert.Equal(t, schema.ConfigInvalid, schema.ReasonOf(err, schema.HostError).Code)
		assert.Len(t, got, 1)
	}
}
