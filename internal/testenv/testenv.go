// Package testenv lets a test say what it needs of the host. A test that cannot
// have it is skipped as NOT PROVEN or, with THESIS_REQUIRE=all, fails. What it
// needs also decides its tier.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Need ends the test, as NOT PROVEN, if lack is not nil.
func Need(t testing.TB, what string, lack error) {
	t.Helper()
	if lack == nil {
		return
	}
	if os.Getenv("THESIS_REQUIRE") == "all" {
		t.Fatalf("THESIS_REQUIRE=all, and this test needs %s: %v", what, lack)
	}
	t.Skipf("%s%s: %v", NotProven, what, lack)
}

// NeedProgram returns the path of a program on PATH.
func NeedProgram(t testing.TB, name string) string {
	t.Helper()
	NeedTier(t, programTier(name))
	path, err := exec.LookPath(name)
	Need(t, name, err)
	return path
}

// Root returns the repository's top folder, found from the working folder.
func Root() string {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "cmd", "thesis-oracle")); err == nil {
			return dir
		}
	}
	panic("the tests must run inside the repository")
}
