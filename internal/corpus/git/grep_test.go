package git

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const noted = "echo see r_1 > notes; git add notes; commit one"

func TestGrepRunsNoProgramOfTheRepository(t *testing.T) {
	r := repository(t, noted+`; git config core.fsmonitor "touch ran; false"`)
	found, err := Grep(t.Context(), r.top, "r_[0-9]", "pins")
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"r_1": "notes"}, found)
	assert.NoFileExists(t, filepath.Join(r.top, "ran"))

	shell(t, r.top, "git grep r_1")
	assert.FileExists(t, filepath.Join(r.top, "ran"), "the check can fire")
}

func TestGrepFindsTheRepositoryAsTheUsersGitDoes(t *testing.T) {
	r, elsewhere := repository(t, noted), t.TempDir()
	require.NoError(t, os.Rename(filepath.Join(r.top, ".git"), filepath.Join(elsewhere, "repo")))
	found, err := Grep(t.Context(), r.top, "r_[0-9]", "pins")
	require.NoError(t, err)
	assert.Empty(t, found)

	t.Setenv("GIT_DIR", filepath.Join(elsewhere, "repo"))
	found, err = Grep(t.Context(), r.top, "r_[0-9]", "pins")
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"r_1": "notes"}, found)
}

func TestGrepFailsIfItCouldNotReadAFile(t *testing.T) {
	r := repository(t, noted+`; rm -f .git/objects/$(git rev-parse HEAD:notes | sed 's|..|&/|')`)
	_, err := Grep(t.Context(), r.top, "r_[0-9]", "pins")
	assert.ErrorContains(t, err, "unable to read")
}
