// Package startup decides when a passed health check counts. Docker runs a check seldom, and so mostly misses what a
// service does while it starts, such as running a temporary server. thesis runs it often, so a pass counts only at a
// time when Docker would run the check, or once the service has visibly finished starting.
package startup

import (
	"time"

	"github.com/thesis/thesis/internal/child/procfs"
	"github.com/thesis/thesis/internal/system"
)

const (
	// grace is how long one of Docker's times is put off while a temporary server is in sight. A busy host may
	// still be at a step that is long over by then on the user's own.
	grace = 30 * time.Second
	// longestLook is the most time that one look vouches for.
	longestLook = 200 * time.Millisecond
)

// Service is what is known of a service before it starts.
type Service struct {
	Pace system.HealthPace
	// Ports are the TCP ports that it declares.
	Ports []int
	// Supervisor says that its first process runs the others by design.
	Supervisor bool
	// Unneeded says that it is no node, and that no service waits for its check.
	Unneeded bool
}

// LongestHold is the most that the rule can add to a boot, unless the service's check passes and fails by turns.
func (s Service) LongestHold() time.Duration {
	interval := s.Pace.After(s.Pace.StartPeriod) - s.Pace.StartPeriod
	return s.Pace.After(0) + interval + grace
}

// Gate follows one life of a service. Its times count from the start of that life.
type Gate struct {
	service Service
	// due is when Docker would next run the check.
	due time.Duration
	// last is what was seen at lookedAt, and quiet how long that has lasted.
	last            sight
	lookedAt, quiet time.Duration
}

// NewGate returns the gate of a service that has just started.
func NewGate(s Service) *Gate { return &Gate{service: s, due: s.Pace.After(0)} }

// Look takes in the service's processes, the outermost first.
func (g *Gate) Look(now time.Duration, processes []procfs.Process) {
	seen := g.service.see(processes)
	if seen.shape != g.last.shape || seen.needs != g.last.needs {
		g.quiet = 0
	} else if !seen.busy {
		g.quiet += min(now-g.lookedAt, longestLook)
	}
	g.last, g.lookedAt = seen, now
}

// Started reports whether the service has visibly finished starting.
func (g *Gate) Started() bool { return g.quiet >= g.last.needs }

// Open reports whether a check would count that began at the last look.
func (g *Gate) Open() bool {
	return g.Started() || g.lookedAt >= g.due && (!g.last.temporary || g.lookedAt >= g.due+grace)
}

// Due is when Docker would next run the check.
func (g *Gate) Due() time.Duration { return g.due }

// Failed takes in a check that began at the last look, and has now failed.
func (g *Gate) Failed(now time.Duration) {
	if g.lookedAt >= g.due {
		g.due = g.service.Pace.After(now)
	}
}

// Doubt says why the service does not count as started, as in "its entrypoint is still running".
func (g *Gate) Doubt() string { return g.last.doubt }
