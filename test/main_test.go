// Package test drives the real binaries, as a user would.
package test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/schema"
)

// bin holds thesis, thesis-oracle and the fixture's kv, built for these tests.
var bin string

func TestMain(m *testing.M) {
	var err error
	if bin, err = os.MkdirTemp("", "thesis-bin-"); err == nil {
		err = build()
	}
	code := 1
	if err == nil {
		code = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	_ = os.RemoveAll(bin)
	os.Exit(code)
}

func build() error {
	commands := [][]string{
		{filepath.Join(testenv.Root(), "scripts", "build.sh"), bin},
		{"env", "CGO_ENABLED=0", "go", "build", "-C", fixtureSource(), "-o", filepath.Join(bin, "kv"), "."},
	}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		commands = append(commands, []string{"go", "build", "-C", testenv.Root(), "-race", "-o", bin, "./cmd/thesis"})
	}
	for _, command := range commands {
		if out, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", command, err, out)
		}
	}
	return os.Chmod(bin, 0o755)
}

func fixtureSource() string { return filepath.Join(testenv.Root(), "testdata", "kvfixture") }

// project is a folder in which to run thesis.
type project struct {
	t   *testing.T
	dir string
	// env is added to a fixed environment, which reaches no Docker engine.
	env []string
	// prefix is put before each command line.
	prefix []string
}

// newProject makes an empty folder, which any user can reach.
func newProject(t *testing.T) *project {
	t.Helper()
	dir, err := os.MkdirTemp("", "thesis-test-") //nolint:usetesting // the folder above t.TempDir is private
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	return &project{t: t, dir: dir}
}

// fixture returns a freshly locked copy of the fixture's project.
func fixture(t *testing.T) *project {
	t.Helper()
	testenv.NeedNamespaces(t)
	p := newProject(t)
	require.NoError(t, copyFixture(p.dir))
	p.lock()
	return p
}

func copyFixture(dir string) error {
	copied := exec.Command("sh", "-ec", `mkdir -p "$1/bin"; cp "$2" "$1/bin/kv"; cp *.yaml *.js Dockerfile .dockerignore "$1"`, "sh", dir, filepath.Join(bin, "kv"))
	copied.Dir = fixtureSource()
	if out, err := copied.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

// withProfile returns the fixture with one profile, default, whose settings are
// given in YAML's flow style.
func withProfile(t *testing.T, settings string) *project {
	t.Helper()
	p := fixture(t)
	head, _, found := strings.Cut(p.read("thesis.yaml"), "\nprofiles:")
	require.True(t, found)
	p.write("thesis.yaml", head+"\nprofiles:\n  default: {"+settings+"}\n")
	p.lock()
	return p
}

// example returns a project that thesis init wrote.
func example(t *testing.T, name string) *project {
	t.Helper()
	p := newProject(t)
	p.thesis(0, "init", "--example", name)
	return p
}

// with returns the project with more variables set.
func (p project) with(env ...string) *project {
	p.env = append(append([]string{}, p.env...), env...)
	return &p
}

// asOrdinaryUser returns the project as one without privileges sees it.
func (p project) asOrdinaryUser() *project {
	const nobody = 65534
	if os.Geteuid() == 0 {
		require.NoError(p.t, filepath.WalkDir(p.dir, func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, nobody, nobody) }))
		p.prefix = []string{testenv.NeedProgram(p.t, "setpriv"), fmt.Sprint("--reuid=", nobody), fmt.Sprint("--regid=", nobody), "--clear-groups"}
	}
	return &p
}

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }

func (p *project) read(name string) string {
	p.t.Helper()
	data, err := os.ReadFile(p.path(name))
	require.NoError(p.t, err)
	return string(data)
}

// write makes a file, which can be run if it is a script.
func (p *project) write(name, text string) {
	p.t.Helper()
	mode := fs.FileMode(0o644)
	if strings.HasPrefix(text, "#!") {
		mode = 0o755
	}
	require.NoError(p.t, os.MkdirAll(filepath.Dir(p.path(name)), 0o755))
	require.NoError(p.t, os.WriteFile(p.path(name), []byte(text), mode))
}

// edit replaces the first occurrence of a text, which must be there.
func (p *project) edit(name, old, replacement string) {
	p.t.Helper()
	require.Contains(p.t, p.read(name), old)
	p.write(name, strings.Replace(p.read(name), old, replacement, 1))
}

func (p *project) lock() {
	p.t.Helper()
	p.thesis(0, "oracles", "lock", "--reason", "a test set this project up")
}

func fixedEnv(home string) []string {
	return []string{"PATH=" + bin + ":" + os.Getenv("PATH") + ":/usr/sbin", "HOME=" + home, "DOCKER_HOST=" + testenv.NoDocker}
}

// output is a command's stdout or stderr, which may be read while it runs.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// command is a thesis that was started.
type command struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr output
}

func (p *project) start(args ...string) *command {
	p.t.Helper()
	line := append(append(append([]string{}, p.prefix...), filepath.Join(bin, "thesis")), args...)
	c := &command{Cmd: exec.CommandContext(p.t.Context(), line[0], line[1:]...), t: p.t}
	c.Dir, c.Env, c.Stdout, c.Stderr = p.dir, append(fixedEnv(p.dir), p.env...), &c.stdout, &c.stderr
	require.NoError(p.t, c.Start())
	return c
}

// thesis runs a command, which must exit with the given code.
func (p *project) thesis(exit int, args ...string) *command {
	p.t.Helper()
	return p.start(args...).exits(exit)
}

// run is `thesis run --json`.
func (p *project) run(exit int, args ...string) schema.RunVerdict {
	p.t.Helper()
	return p.thesis(exit, append([]string{"run", "--json"}, args...)...).verdict()
}

// bundle opens a sealed run, and verifies what is read from it.
func (p *project) bundle(run string) *corpus.Bundle {
	p.t.Helper()
	b, err := corpus.Open(p.dir).Bundle(run)
	require.NoError(p.t, err)
	return b
}

func (c *command) exits(exit int) *command {
	c.t.Helper()
	_ = c.Wait()
	// A panic exits 2, as INCONCLUSIVE does. What thesis quotes of a node's log is indented.
	require.NotRegexp(c.t, `(?m)^goroutine \d+ .*\[running`, c.stderr.String())
	require.Equal(c.t, exit, c.ProcessState.ExitCode(), "%s\n%s\n%s", c.Args, &c.stderr, &c.stdout)
	return c
}

func (c *command) verdict() (v schema.RunVerdict) {
	c.t.Helper()
	require.NoError(c.t, json.Unmarshal([]byte(c.stdout.String()), &v))
	require.Equal(c.t, c.ProcessState.ExitCode(), v.ExitCode)
	return v
}

// codes lists the reason codes of a run and of its worlds.
func codes(v schema.RunVerdict) (all []schema.Code) {
	for _, why := range v.Reasons {
		all = append(all, why.Code)
	}
	for _, w := range v.Worlds {
		for _, why := range w.Reasons {
			all = append(all, why.Code)
		}
	}
	return all
}
