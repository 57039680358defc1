package testenv

import (
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/thesis/thesis/internal/child/netns"
)

const insideVariable = "THESIS_TEST_INSIDE"

// NeedNamespaces makes sure that this host gives an ordinary user the namespaces of a world.
func NeedNamespaces(t testing.TB) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "true")
	cmd.SysProcAttr = netns.Isolated()
	Need(t, "user, network, pid and mount namespaces", cmd.Run())
}

// NeedWorlds makes sure that this host can run embedded worlds, which belong to the live tier.
func NeedWorlds(t testing.TB) {
	t.Helper()
	NeedTier(t, Live)
	NeedNamespaces(t)
}

// Inside gives a top-level test the namespaces that an agent has. Outside them
// it runs the test again, inside, and returns false:
//
//	if !testenv.Inside(t) { return }
func Inside(t *testing.T) bool {
	t.Helper()
	if os.Getenv(insideVariable) == t.Name() {
		if err := netns.OwnMounts(); err != nil {
			t.Fatal(err)
		}
		return true
	}
	NeedNamespaces(t)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.v", "-test.run=^"+regexp.QuoteMeta(t.Name())+"$")
	cmd.Env = append(os.Environ(), insideVariable+"="+t.Name())
	cmd.SysProcAttr = netns.Isolated()
	out, err := cmd.CombinedOutput()
	for _, marker := range []string{LeftTo, NotProven} {
		if _, why, skipped := strings.Cut(string(out), marker); skipped && err == nil {
			t.Skip(marker + why)
		}
	}
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Fatalf("inside its namespaces: %v\n%s", err, out)
	}
	return false
}
