package cluster

import (
	"context"
	"fmt"
	"time"

	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/oracle"
)

// lastEffect is how long after the last heal a service that may exit, and has not, is given to notice a fault.
const lastEffect = 500 * time.Millisecond

// Lives is the running instance of each member at one moment, or nil for one that was down.
type Lives map[*Member]*instance

// Lives returns those of now.
func (c *Cluster) Lives() Lives {
	lives := Lives{}
	for _, m := range c.Members {
		m.mu.Lock()
		lives[m] = m.running
		m.mu.Unlock()
	}
	return lives
}

// SteadyTime is how much longer a system that serves must be watched, before those of its services that may exit can
// be said to have stopped exiting. One that has exited must clearly outlast the lives that ended so.
func (c *Cluster) SteadyTime(healed time.Time) (longest time.Duration) {
	for _, m := range c.Members {
		m.mu.Lock()
		if r := &m.restarts; len(r.waits) > 0 {
			longest = max(longest, min(2*r.lasted+time.Second, soundLife))
		} else if m.mayExit() && r.faultedAt.Load() != nil {
			longest = max(longest, lastEffect-time.Since(healed))
		}
		m.mu.Unlock()
	}
	return longest
}

// Interrupted returns a member that may exit, and is not in the life that it was in.
func (c *Cluster) Interrupted(lives Lives) *Member {
	for _, m := range c.Members {
		m.mu.Lock()
		interrupted := m.interrupted(lives)
		m.mu.Unlock()
		if interrupted {
			return m
		}
	}
	return nil
}

func (m *Member) interrupted(lives Lives) bool {
	return m.mayExit() && (m.running == nil || m.running != lives[m])
}

// Recovered records that the system has recovered, after which any exit is a crash. If a member that may exit is not in
// the life in which it was seen to serve, it returns that member instead.
func (c *Cluster) Recovered(lives Lives) *Member {
	for _, m := range c.Members {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.interrupted(lives) {
			return m
		}
		// A backend may be slow to report an exit.
		if m.mayExit() {
			if _, err := m.running.process.Pids(); err != nil {
				return m
			}
		}
	}
	for _, m := range c.Members {
		m.restarts.recovered = true
	}
	c.rec.Event(oracle.Event{Type: oracle.EventRecovered})
	return nil
}

// Delayed returns the member that has spent the most of the time from some moment on in its policy's delays, and how
// much that is once the present delay is over.
func (c *Cluster) Delayed(from time.Time) (most *Member, longest time.Duration) {
	for _, m := range c.Members {
		var total time.Duration
		m.mu.Lock()
		for _, w := range m.restarts.waits {
			total += max(min(w.until.Sub(from), w.length()), 0)
		}
		m.mu.Unlock()
		if total > longest {
			most, longest = m, total
		}
	}
	return most, longest
}

// Exits tells how often a member has exited under load and been left to its policy, or returns "" if it has not.
func (m *Member) Exits() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.restarts.waits) == 0 {
		return ""
	}
	return fmt.Sprintf("it exited %s, and its restart policy last waited %s",
		text.Plural(len(m.restarts.waits), "time"), m.restarts.waits[len(m.restarts.waits)-1].length())
}

func (w wait) length() time.Duration { return w.until.Sub(w.from) }

// AwaitSound returns once each member that has exited under load has run for as long as Docker takes to be a sound
// start. So the end of a short world does not hide a slow crash loop.
func (c *Cluster) AwaitSound(ctx context.Context) {
	for _, m := range c.Members {
		m.mu.Lock()
		in, exited := m.running, len(m.restarts.waits) > 0
		m.mu.Unlock()
		if exited && in != nil {
			Sleep(ctx, soundLife-time.Since(in.began))
		}
	}
}
