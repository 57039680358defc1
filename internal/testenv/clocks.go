package testenv

import (
	"testing"

	"github.com/thesis/thesis/internal/fault/clock"
)

// NeedClocks makes sure that this host can give a process clocks of its own.
func NeedClocks(t testing.TB) {
	t.Helper()
	NeedTier(t, Live)
	clocks, err := clock.Start()
	Need(t, "clock faults", err)
	clocks.Close()
}
