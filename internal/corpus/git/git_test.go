package git

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func shell(t *testing.T, dir, script string) string {
	t.Helper()
	const prelude = `git() { command git -c user.name=test -c user.email=test@example.invalid \
			-c protocol.file.allow=always "$@"; }
		commit() { git commit --quiet --allow-empty --message "$1"; git tag "$1"; }
		merge() { git merge --quiet --no-ff "$1" --message "$2"; git tag "$2"; }
	`
	cmd := exec.Command("sh", "-ec", prelude+script)
	cmd.Dir, cmd.Env = dir, isolated()
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return strings.TrimSpace(string(out))
}

func repository(t *testing.T, script string) Repo {
	t.Helper()
	dir := t.TempDir()
	shell(t, dir, "git init --quiet --initial-branch main; "+script)
	r, err := Open(t.Context(), dir)
	require.NoError(t, err)
	return r
}

const merged = `commit root; commit fork; git checkout --quiet -b side; commit s1; commit s2
	git checkout --quiet main; commit m1; merge side joined; commit tip`

func TestEachCommitOfALineIsAChildOfTheOneBefore(t *testing.T) {
	r := repository(t, merged)
	for from, want := range map[string]string{
		"root": "root fork m1 joined tip", "s1": "s1 s2 joined tip", "s2": "s2 joined tip",
	} {
		line, err := r.Line(t.Context(), from, "tip")
		require.NoError(t, err)
		assert.Equal(t, strings.Fields(shell(t, r.top, "git rev-parse "+want)), line, from)
	}
	for _, from := range []string{"m1", "s2", "tip"} {
		_, err := r.Line(t.Context(), from, "s2")
		assert.ErrorContains(t, err, "does not come before", from)
	}
}

func TestAMergeGivesTheBranchesThatItBroughtIn(t *testing.T) {
	r := repository(t, merged)
	id := func(tag string) string { return shell(t, r.top, "git rev-parse "+tag) }
	assert.Equal(t, []Branch{{id("fork"), id("s2")}}, r.Merged(t.Context(), id("joined"), id("m1")))
	assert.Equal(t, []Branch{{id("fork"), id("m1")}}, r.Merged(t.Context(), id("joined"), id("s2")))
	assert.Empty(t, r.Merged(t.Context(), id("tip"), id("joined")))
}

func TestAWorktreeGoesWithTheRepositoriesThatItsBuildMade(t *testing.T) {
	library := repository(t, "echo one > code; git add code; commit one")
	r := repository(t, "git submodule --quiet add "+library.top+" lib; commit root")
	state := func() string {
		return shell(t, r.top, "git worktree list; git status --porcelain; git submodule status; cat lib/code")
	}
	before := state()
	for _, build := range []string{
		"true", "git submodule update --init; touch lib/built", "git clone " + library.top + " dep",
	} {
		use := func(dir string) error { shell(t, dir, build); return nil }
		require.NoError(t, r.With(t.Context(), "HEAD", use), build)
		assert.Equal(t, before, state(), build)
	}
}
