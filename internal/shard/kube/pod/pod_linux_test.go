package pod

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/project/compose"
)

func shell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

func TestAProjectArrivesWholeOrNotAtAll(t *testing.T) {
	dir, arrived := t.TempDir(), t.TempDir()
	shell(t, dir, `echo built >outside; mkdir p; cd p; mkdir -p .git .prothesis/runs empty big; mkfifo pipe
		touch .git/HEAD .prothesis/lock .prothesis/runs/journal.jsonl big/a big/kept 'a b'; chmod 755 'a b'
		ln -s 'a b' inner; ln -s ../outside outer; printf '\357\273\277big\r\n.prothesis\r\n!big/kept' >.thesisignore`)
	upload, err := Survey(filepath.Join(dir, "p"))
	require.NoError(t, err)
	packed, err := upload.Pack(t.Context())
	require.NoError(t, err)
	require.NoError(t, unpack(bytes.NewReader(packed), arrived))
	listed := shell(t, arrived, `test -x inner; find . -mindepth 1 -printf '%y %P\n' | LC_ALL=C sort; cat outer`)
	const want = "d .prothesis,d big,d empty,f .prothesis/lock,f .thesisignore,f a b,f big/kept,f outer,l inner,built"
	require.Equal(t, want, strings.ReplaceAll(strings.TrimSpace(listed), "\n", ","))
	for _, size := range []int{0, len(packed) / 2, len(packed) - 1} {
		require.Error(t, unpack(bytes.NewReader(packed[:size]), t.TempDir()), size)
	}

	shell(t, dir, "truncate -s 2G p/huge")
	_, err = Survey(filepath.Join(dir, "p"))
	require.ErrorContains(t, err, "with huge it has more than 1024 MiB")
}

func TestEveryVariableThatShapesTheSystemIsNamedAndOneThatIsLostShows(t *testing.T) {
	const file = `name: same
services:
  db:
    image: db
    command: ["${FILLED:-${NESTED:-}}", "$$ESCAPED", "${OWN}", "${FROM_DOTENV}"]
    environment: [PASSED, LITERAL=fixed]
    env_file: db.env
    secrets: [key]
    volumes: ["./db.env:/db.env:ro"]
secrets:
  key: {environment: SECRET}
`
	here, there := t.TempDir(), t.TempDir()
	for _, dir := range []string{here, there} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "compose.yaml"), []byte(file), 0o644))
		shell(t, dir, `echo 'A=${IN_FILE}' >db.env; echo 'FROM_DOTENV=${IN_DOTENV}' >.env`)
	}
	used := []string{"FILLED", "FROM_DOTENV", "IN_DOTENV", "IN_FILE", "NESTED", "PASSED", "SECRET"}
	for _, name := range append(used, "ESCAPED", "LITERAL", "UNRELATED") {
		t.Setenv(name, strings.ToLower(name))
	}
	options := func(dir string) compose.Options {
		return compose.Options{Dir: dir, Env: map[string]string{"OWN": "own"}}
	}
	names, err := compose.Inherited(t.Context(), options(here))
	require.NoError(t, err)
	always := []string{"COMPOSE_FILE", "COMPOSE_PATH_SEPARATOR", "COMPOSE_PROFILES", "COMPOSE_PROJECT_NAME"}
	require.Equal(t, append(always, used...), names)

	settings := func(dir string) Settings {
		sys, err := compose.Load(t.Context(), options(dir))
		require.NoError(t, err)
		s, err := SettingsOf(sys, here)
		require.NoError(t, err)
		return s
	}
	want := settings(here)
	require.NoError(t, settings(there).match(want))
	t.Setenv("PASSED", "")
	require.ErrorContains(t, settings(there).match(want), "for service db")
}

func TestAFileThatAServiceReadsAndThatIsNotSentShows(t *testing.T) {
	for ignored, differing := range map[string]string{
		"notes": "", "conf/a": "file conf/a", "seed/a": "file seed/a", "db.conf": "file db.conf",
	} {
		here, there := t.TempDir(), t.TempDir()
		shell(t, here, `mkdir conf seed; touch notes db.conf conf/a conf/.git seed/a seed/b
			echo `+ignored+` >.thesisignore; echo 'name: same
services:
  db:
    image: db
    command: [--config=db.conf]
    volumes: ["./conf:/conf:ro", "./seed:/seed"]
    x-thesis: {program: db, binds: {/seed: seed}}' >compose.yaml`)
		upload, err := Survey(here)
		require.NoError(t, err)
		packed, err := upload.Pack(t.Context())
		require.NoError(t, err)
		require.NoError(t, unpack(bytes.NewReader(packed), there))
		settings := func(dir string) Settings {
			sys, err := compose.Load(t.Context(), compose.Options{Dir: dir})
			require.NoError(t, err)
			s, err := SettingsOf(sys, here)
			require.NoError(t, err)
			return s
		}
		if err := settings(there).match(settings(here)); differing == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, differing)
		}
	}
}
