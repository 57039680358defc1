package hunt

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/schema"
)

// The file was written by the first release. It may never change.
func TestASavedRegressionStaysReadable(t *testing.T) {
	all, err := Regressions("testdata")
	require.NoError(t, err)
	require.Len(t, all, 1)
	assert.Equal(t, "linearizable-kv/stale-read", all[0].Bug.String())
	assert.NotEmpty(t, all[0].World.Faults)
}

func TestAnEditedRegressionLendsItsWorldNoRate(t *testing.T) {
	all, err := Regressions("testdata")
	require.NoError(t, err)
	dir, r := t.TempDir(), all[0].Regression
	path, err := Save(dir, r)
	require.NoError(t, err)
	s, err := Load(dir, path)
	require.NoError(t, err)
	assert.Equal(t, r.Rate, s.Rate)

	r.World.Faults = r.World.Faults[:0]
	edited, err := Save(dir, r)
	require.NoError(t, err)
	require.NoError(t, os.Rename(edited, path))
	s, err = Load(dir, path)
	require.NoError(t, err)
	assert.Zero(t, s.Rate)
	assert.Contains(t, s.Differences(r.System, schema.Digest{})[0], "edited or renamed")
}

func TestNoRegressionIsPassedOver(t *testing.T) {
	saved := schema.Regression{
		Bug: schema.Bug{Class: "../odd class"}, Rate: schema.Rate{Reproduced: 3, Trials: 10}, World: twelveFaults(),
	}
	saved.World.Schema = schema.WorldSchema
	bare, err := schema.Canonical(saved.World)
	require.NoError(t, err)
	replace := func(old, replacement string) func(string, []byte) error {
		return func(path string, data []byte) error {
			return os.WriteFile(path, bytes.ReplaceAll(data, []byte(old), []byte(replacement)), 0o644)
		}
	}
	for name, c := range map[string]struct {
		spoil func(path string, data []byte) error
		code  schema.Code
	}{
		"saved with CRLF": {replace("\n", "\r\n"), ""},
		"saved with a BOM": {func(path string, data []byte) error {
			return os.WriteFile(path, append([]byte("\ufeff"), data...), 0o644)
		}, ""},
		"a better rate": {replace(`"reproduced": 3`, `"reproduced": 9`), schema.ConfigInvalid},
		"cut off": {func(path string, data []byte) error {
			return os.WriteFile(path, data[:len(data)/2], 0o644)
		}, schema.ConfigInvalid},
		"a bare world": {func(path string, _ []byte) error {
			return os.WriteFile(path, bare, 0o644)
		}, schema.ConfigInvalid},
		"another ending": {func(path string, _ []byte) error {
			return os.Rename(path, path+".txt")
		}, schema.ConfigInvalid},
		"in a folder": {func(path string, _ []byte) error {
			return os.Mkdir(filepath.Join(filepath.Dir(path), "old"), 0o755)
		}, schema.ConfigInvalid},
		"none at all": {func(path string, _ []byte) error { return os.Remove(path) }, schema.RegressEmpty},
	} {
		dir := t.TempDir()
		path, err := Save(dir, saved)
		require.NoError(t, err)
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, c.spoil(path, data))
		all, err := Regressions(dir)
		if c.code == "" {
			require.NoError(t, err, name)
			assert.Equal(t, saved.World, all[0].World)
		} else {
			require.Error(t, err, name)
			assert.Equal(t, c.code, schema.ReasonOf(err, "").Code, name)
		}
	}
}
