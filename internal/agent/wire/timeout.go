package wire

import (
	"context"
	"time"

	"github.com/thesis/thesis/internal/stall"
	"github.com/thesis/thesis/pkg/oracle"
)

// WatchStalls has each stall of the agent recorded, before whatever is stamped next, until stop is called.
func (r *Recorder) WatchStalls() (stop func()) { return r.clock.Watch(10 * time.Millisecond) }

// WithTimeout is context.WithTimeout, but goes on for the time that stalls of the agent cost it. If it runs
// out, the system has had all of limit.
func (r *Recorder) WithTimeout(ctx context.Context, limit time.Duration) (*stall.Timeout, context.CancelFunc) {
	return r.clock.WithTimeout(ctx, limit, context.DeadlineExceeded)
}

// Met is called when something is seen that was promised within a timeout. If that is only in the time that
// stalls added, it records that nobody knows whether the promise was kept.
func (r *Recorder) Met(promise *stall.Timeout, what string) {
	now, stalls := r.clock.Now()
	if wait := (stall.Span{From: promise.From, To: now}); stalls.Explain(wait, promise.Limit) {
		r.Event(oracle.Event{
			Type: oracle.EventLate, Message: what,
			Figures: map[string]int64{"limit": int64(promise.Limit), "duration": int64(wait.Length())},
		})
	}
}

// now reads the clock for a stamp, and first records the stalls since the last.
func (r *Recorder) now() int64 {
	now, stalls := r.clock.Now()
	for _, s := range stalls[r.stalls:] {
		r.sendEvent(oracle.Event{
			Time: int64(s.To), Index: r.records, Type: oracle.EventStall,
			Figures: map[string]int64{"duration": int64(s.Length())},
		})
	}
	r.stalls = len(stalls)
	return int64(now)
}
