package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/thesis/thesis/internal/testenv"
)

// Bin holds thesis, thesis-oracle and the fixture's kv, built for these tests.
var Bin string

// Main builds the programs and runs the tests. Each package of tests calls it from its TestMain.
func Main(m *testing.M) {
	var err error
	if Bin, err = os.MkdirTemp("", "thesis-bin-"); err == nil {
		err = build()
	}
	code := 1
	if err == nil {
		code = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	_ = os.RemoveAll(Bin)
	os.Exit(code)
}

func build() error {
	commands := [][]string{
		{filepath.Join(testenv.Root(), "scripts", "build.sh"), Bin},
		{"env", "CGO_ENABLED=0", "go", "build", "-C", FixtureSource(), "-o", filepath.Join(Bin, "kv"), "."},
	}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		commands = append(commands, []string{"go", "build", "-C", testenv.Root(), "-race", "-o", Bin, "./cmd/thesis"})
	}
	for _, command := range commands {
		if out, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", command, err, out)
		}
	}
	return os.Chmod(Bin, 0o755)
}

func FixtureSource() string { return filepath.Join(testenv.Root(), "testdata", "kvfixture") }

// GoBuild builds a static program of this module into bin.
func GoBuild(name, pkg string, flags ...string) error {
	cmd := exec.Command("go", slices.Concat([]string{"build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", filepath.Join(Bin, name)}, flags, []string{pkg})...)
	cmd.Dir, cmd.Env = testenv.Root(), append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", name, err, out)
	}
	return nil
}
