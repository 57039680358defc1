// Package harness lets the tests drive the real binaries, as a user would.
package harness

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/schema"
)

// Project is a folder in which to run thesis.
type Project struct {
	T   *testing.T
	Dir string
	// env is added to a fixed environment, which reaches no Docker engine.
	Env []string
	// prefix is put before each command line.
	Prefix []string
}

// NewProject makes an empty folder, which any user can reach.
func NewProject(t *testing.T) *Project {
	t.Helper()
	dir, err := os.MkdirTemp("", "thesis-test-") //nolint:usetesting // the folder above t.TempDir is private
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	return &Project{T: t, Dir: dir}
}

// Example returns a project that thesis init wrote.
func Example(t *testing.T, name string) *Project {
	t.Helper()
	p := NewProject(t)
	p.Thesis(0, "init", "--example", name)
	return p
}

// With returns the project with more variables set.
func (p Project) With(env ...string) *Project {
	p.Env = append(append([]string{}, p.Env...), env...)
	return &p
}

// AsOrdinaryUser returns the project as one without privileges sees it.
func (p Project) AsOrdinaryUser() *Project {
	const nobody = 65534
	if os.Geteuid() == 0 {
		require.NoError(p.T, filepath.WalkDir(p.Dir,
			func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, nobody, nobody) }))
		p.Prefix = []string{
			testenv.NeedProgram(p.T, "setpriv"), fmt.Sprint("--reuid=", nobody), fmt.Sprint("--regid=", nobody),
			"--clear-groups",
		}
	}
	return &p
}

func (p *Project) Path(name string) string { return filepath.Join(p.Dir, name) }

func (p *Project) Read(name string) string {
	p.T.Helper()
	data, err := os.ReadFile(p.Path(name))
	require.NoError(p.T, err)
	return string(data)
}

// Write makes a file, which can be run if it is a script.
func (p *Project) Write(name, text string) {
	p.T.Helper()
	mode := fs.FileMode(0o644)
	if strings.HasPrefix(text, "#!") {
		mode = 0o755
	}
	require.NoError(p.T, os.MkdirAll(filepath.Dir(p.Path(name)), 0o755))
	require.NoError(p.T, os.WriteFile(p.Path(name), []byte(text), mode))
}

// Edit replaces the first occurrence of a text, which must be there.
func (p *Project) Edit(name, old, replacement string) {
	p.T.Helper()
	require.Contains(p.T, p.Read(name), old)
	p.Write(name, strings.Replace(p.Read(name), old, replacement, 1))
}

func (p *Project) Lock() {
	p.T.Helper()
	p.Thesis(0, "oracles", "lock", "--reason", "a test set this project up")
}

// HostFiles describes all of the project but its evidence.
func (p *Project) HostFiles() map[string]string {
	all := map[string]string{}
	require.NoError(p.T, filepath.Walk(p.Dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		} else if info.Name() == ".prothesis" {
			return filepath.SkipDir
		}
		text, _ := os.ReadFile(path)
		all[path] = fmt.Sprint(info.Mode(), info.ModTime(), schema.Sum(text))
		return nil
	}))
	return all
}

func (p *Project) Git(args ...string) string {
	p.T.Helper()
	cmd := exec.Command("git",
		append([]string{"-c", "user.name=test", "-c", "user.email=test@example.invalid"}, args...)...)
	cmd.Dir, cmd.Env = p.Dir, FixedEnv(p.Dir)
	out, err := cmd.CombinedOutput()
	require.NoError(p.T, err, "%s", out)
	return strings.TrimSpace(string(out))
}

func Checkout(t *testing.T) *Project { return &Project{T: t, Dir: testenv.Root()} }

// Sh runs a script in the folder, which must exit with the given code.
func (p Project) Sh(exit int, script string) *Command {
	p.T.Helper()
	p.Prefix = []string{"bash", "-eo", "pipefail", "-c", script}
	return p.Thesis(exit)
}

// WithN1Script makes n1 a shell script, which is given kv's arguments.
func (p *Project) WithN1Script(script string) *Project {
	p.Write("n1.sh", "#!/bin/sh\n"+script+"\n")
	p.Edit("compose.yaml", "./bin/kv", "./n1.sh")
	return p
}

// WithOracle replaces thesis-oracle by a script, and locks it.
func (p *Project) WithOracle(script string) *Project {
	p.Write("oracle.sh", "#!/bin/sh\n"+script+"\n")
	p = p.With("THESIS_ORACLE=" + p.Path("oracle.sh"))
	p.Lock()
	return p
}

// AsEachUser runs a test as whoever runs the tests, and as an ordinary user.
func AsEachUser(t *testing.T, test func(t *testing.T, as func(*Project) *Project)) {
	t.Parallel()
	for name, as := range map[string]func(*Project) *Project{
		"own user":      func(p *Project) *Project { return p },
		"ordinary user": (*Project).AsOrdinaryUser,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, as)
		})
	}
}
