package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/fault/clock"
	"github.com/thesis/thesis/internal/testenv"
)

// Bin holds thesis, thesis-oracle and the fixture's kv, built for these tests.
var Bin string

// Main builds the programs and runs the tests. Each package of tests calls it from its TestMain.
func Main(m *testing.M) {
	child.Play(clock.Tracer, child.Reaper) // testenv.NeedClocks and judge.Ask start the test binary as one.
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
	if err := os.Chmod(Bin, 0o755); err != nil {
		return err
	}
	// Go links a program again only if the one in its place is out of date, so start from that of make build.
	if made, err := os.ReadFile(filepath.Join(testenv.Root(), "bin", "thesis")); err == nil {
		if err := os.WriteFile(filepath.Join(Bin, "thesis"), made, 0o755); err != nil {
			return err
		}
	}
	err := errors.Join(
		runInRoot(filepath.Join("scripts", "build.sh"), Bin),
		GoBuild("kv", ".", "-C", FixtureSource()))
	info, _ := debug.ReadBuildInfo()
	if err == nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return runInRoot("go", "build", "-race", "-o", Bin, "./cmd/thesis")
	}
	return err
}

// FixtureSource returns the folder of the fixture, a small Raft store with planted bugs.
func FixtureSource() string { return filepath.Join(testenv.Root(), "testdata", "kvfixture") }

// GoBuild builds a static program into Bin, with the flags of scripts/build.sh and so from its build cache.
func GoBuild(name, pkg string, flags ...string) error {
	return runInRoot(slices.Concat([]string{"env", "CGO_ENABLED=0", "GOFLAGS=", "go", "build"}, flags,
		[]string{"-trimpath", "-buildvcs=false", "-ldflags=-w", "-o", filepath.Join(Bin, name), pkg})...)
}

func runInRoot(line ...string) error {
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Dir = testenv.Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", line, err, out)
	}
	return nil
}
