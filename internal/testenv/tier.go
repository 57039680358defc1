package testenv

import (
	"os"
	"slices"
	"testing"
)

// A Tier is a group of tests that run together. A test belongs to the last tier
// that any of its needs belongs to.
type Tier string

// The tiers. CONTRIBUTING.md says what each holds.
const (
	Quick   Tier = "quick"
	Live    Tier = "live"
	Docker  Tier = "docker"
	Alone   Tier = "alone"
	Release Tier = "release"
)

// Tiers is the order in which they run.
var Tiers = []Tier{Quick, Live, Docker, Alone, Release}

// TierVariable names the tier that is running. Unset, every test runs.
const TierVariable = "THESIS_TEST_TIER"

// A skipped test says why after one of these: what it lacks, or the tier that it waits for.
const (
	NotProven = "NOT PROVEN: needs "
	LeftTo    = "LEFT TO TIER: "
)

// NeedTier ends the test if an earlier tier is running. scripts/tiers then runs it again in its own.
func NeedTier(t testing.TB, tier Tier) {
	t.Helper()
	if running := slices.Index(Tiers, Tier(os.Getenv(TierVariable))); running >= 0 &&
		running < slices.Index(Tiers, tier) {
		t.Skip(LeftTo + string(tier))
	}
}

// programTier is Quick only for what any host that builds thesis has.
func programTier(name string) Tier {
	switch name {
	case "sh", "bash", "git", "make", "setpriv", "unshare":
		return Quick
	case "chromium", "actionlint", "dpkg", "dpkg-deb":
		return Release
	}
	return Live
}
