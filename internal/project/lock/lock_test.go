package lock

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/schema"
)

func TestRelockingKeepsOtherPlatformsOnlyForTheSameProgram(t *testing.T) {
	build := func(bytes, version string) schema.Program {
		return schema.Program{SHA256: schema.Sum([]byte(bytes)), Version: version}
	}
	s := &Snapshot{Lock: schema.Lock{Programs: map[string]map[string]schema.Program{OracleName: {Platform: build("here", "1")}}}}
	kept := func(old map[string]schema.Program) int {
		return len(s.Relock(schema.Lock{Programs: map[string]map[string]schema.Program{OracleName: old}}, "").Programs[OracleName])
	}
	assert.Equal(t, 2, kept(map[string]schema.Program{"other/cpu": build("there", "1")}))
	assert.Equal(t, 2, kept(map[string]schema.Program{"other/cpu": build("there", "1"), Platform: build("here", "1")}))
	assert.Equal(t, 1, kept(map[string]schema.Program{"other/cpu": build("there", "1"), Platform: build("before", "1")}))
	assert.Equal(t, 1, kept(map[string]schema.Program{"other/cpu": build("there", "0")}))
	assert.Contains(t, programDrift(map[string]schema.Program{"other/cpu": build("here", "1")}, s.Programs[OracleName]), "not locked for")
}

func TestWhatACommandLocks(t *testing.T) {
	top := t.TempDir()
	dir := filepath.Join(top, "project")
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "more"), 0o755))
	for _, name := range []string{"project/check.sh", "project/rules", "project/more/rules", "outside.sh"} {
		require.NoError(t, os.WriteFile(filepath.Join(top, name), []byte("#!/bin/sh\n"), 0o755))
	}
	add := func(command ...string) (*Snapshot, error) {
		s := &Snapshot{dir: dir, programs: map[string][]byte{}, files: map[string]file{}}
		s.Programs, s.Files = map[string]map[string]schema.Program{}, map[string]schema.Digest{}
		return s, s.addCommand(command, nil)
	}
	s, err := add("sh", "check.sh", "--rules=./rules", "word")
	require.NoError(t, err)
	assert.Len(t, s.Files, 2)
	assert.Empty(t, s.Programs, "an interpreter is the host's")

	s, err = add("sh", "check.sh", "--rules=more/", ".", "./", "--none=")
	require.NoError(t, err)
	assert.Len(t, s.Files, 2)
	assert.Contains(t, s.Files, "more/rules", "a judge that found no rules would say ok")

	s, err = add("../outside.sh")
	require.NoError(t, err)
	assert.Contains(t, s.Programs, "../outside.sh")

	for _, path := range []string{"../outside.sh", "..", filepath.Join(top, "outside.sh"), filepath.Join(dir, "more")} {
		_, err = add("sh", path)
		assert.ErrorContains(t, err, "cannot be locked", path)
	}
	_, err = add("./missing")
	assert.ErrorContains(t, err, "cannot run")
}
