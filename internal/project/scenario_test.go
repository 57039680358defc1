package project

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/schema"
)

func loadWithScenario(t *testing.T, setting, source string) (*Project, error) {
	dir := t.TempDir()
	text := strings.Replace(minimal, "faults: [proc.kill(n1)@1s..2s]", setting, 1)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "thesis.yaml"), []byte(text), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "s.js"), []byte(source), 0o644))
	return Load(dir)
}

func TestAScenarioIsTheSameHoweverItIsSpelledOrSaved(t *testing.T) {
	const clean = "// é\nthesis.heal()\n"
	windows := "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")
	wide, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(windows)))
	require.NoError(t, err)
	for setting, source := range map[string]string{
		"scenario: s.js": clean, "scenario: ./s.js": windows, "scenario: {file: s.js, timeout: 300s, min_faults: 1, kinds: []}": string(wide),
	} {
		p, err := loadWithScenario(t, setting, source)
		require.NoError(t, err)
		assert.Equal(t, clean, p.ScenarioOf(p.Profiles["default"]).Source)
		m, err := p.Meaning()
		require.NoError(t, err)
		locked, err := schema.Canonical(m["profiles"])
		require.NoError(t, err)
		assert.JSONEq(t, `{"default":{"scenario":{"file":"s.js"}}}`, string(locked))
	}
}

func TestAScenariosMistakesAreNamed(t *testing.T) {
	for setting, want := range map[string]string{
		"scenario:":                               "expected a single value",
		"scenario: {kinds: [disk]}":               "has no file",
		"scenario: ../s.js":                       "cannot be locked",
		"scenario: .":                             "must be a regular file",
		"scenario: t.js":                          "no such file",
		"scenario: {file: s.js, kind: disk}":      `did you mean "kinds"`,
		"scenario: {file: s.js, kinds: disk.ful}": `did you mean "disk.full"`,
		"scenario: {file: s.js, timeout: 0s}":     "at least 1ms",
		"scenario: {file: s.js, min_faults: -1}":  "from 0 to 1000",
		"scenario: s.js\n    faults: []":          "both faults and a scenario",
	} {
		_, err := loadWithScenario(t, setting, "")
		require.ErrorContains(t, err, want, setting)
		assert.ErrorContains(t, err, "thesis.yaml:6: ", setting)
	}
	_, err := loadWithScenario(t, "scenario: s.js", "// \xe9")
	assert.ErrorContains(t, err, "save it as UTF-8")
}
