// Package throttle slows processes down by stopping and continuing them, which,
// unlike a cgroup's quota, needs no privilege.
package throttle

import (
	"bytes"
	"context"
	"os"
	"sync"
	"time"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/child/procfs"
)

// Throttle acts on a set of processes that may change.
type Throttle struct {
	list  func() []int
	began time.Time
	// known holds handles, since a pid that has ended may be given to any process of the host.
	known     map[int]*os.Process
	stoppedAt time.Time

	mu      sync.Mutex
	stops   int64
	stopped time.Duration
}

// New returns a throttle for the processes that list gives each time.
func New(list func() []int) *Throttle {
	return &Throttle{list: list, began: time.Now(), known: map[int]*os.Process{}}
}

// Stop stops the processes. Listing them is slow, so it first stops those that it knows.
func (t *Throttle) Stop() {
	t.signal(stop)
	t.stoppedAt = time.Now()
	for _, pid := range t.list() {
		if t.known[pid] != nil {
			continue
		}
		if p, err := os.FindProcess(pid); err == nil {
			t.known[pid] = p
		}
	}
	t.signal(stop)
}

// Keep follows Stop. It lets the processes stand and run by turns until ctx ends, and leaves them running.
func (t *Throttle) Keep(ctx context.Context, stand, run time.Duration) {
	for {
		cluster.Sleep(ctx, stand-time.Since(t.stoppedAt))
		t.measure()
		t.signal(resume)
		if !cluster.Sleep(ctx, run) {
			break
		}
		t.Stop()
	}
	for _, p := range t.known {
		_ = p.Release()
	}
}

func (t *Throttle) signal(sig os.Signal) {
	for pid, p := range t.known {
		if p.Signal(sig) != nil {
			_ = p.Release()
			delete(t.known, pid)
		}
	}
}

// measure counts a stop if, at its end, the kernel says that no thread can run.
func (t *Throttle) measure() {
	var states []byte
	for pid := range t.known {
		states = append(states, procfs.ThreadStates(pid)...)
	}
	// A thread that is dead, or in a disk wait, cannot run either.
	if !bytes.ContainsAny(states, "Tt") || len(bytes.Trim(states, "TtZXD")) > 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stops++
	t.stopped += time.Since(t.stoppedAt)
}

// Measured returns how many stops were seen, and the share of the time so far that they took.
func (t *Throttle) Measured() (stops int64, share float64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.stops, float64(t.stopped) / float64(time.Since(t.began))
}
