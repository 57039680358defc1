package stall

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	// tick is how often a clock that is watched is read.
	tick = 10 * time.Millisecond
	// Least is the shortest stall that a clock notices.
	Least = 50 * time.Millisecond
)

// Clock counts from its start. While it is watched, a long gap between two readings is a stall.
type Clock struct {
	born time.Time

	mu      sync.Mutex
	watched bool
	last    time.Duration
	stalls  Stalls
}

// NewClock starts a clock.
func NewClock() *Clock { return &Clock{born: time.Now()} }

// Watch has the clock notice stalls until stop is first called.
func (c *Clock) Watch() (stop func()) {
	c.setWatched(true)
	stopped := make(chan struct{})
	var ticking sync.WaitGroup
	ticking.Go(func() {
		for ticks := time.Tick(tick); ; c.Now() {
			select {
			case <-ticks:
			case <-stopped:
				return
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stopped)
		ticking.Wait()
		c.setWatched(false)
	})
}

func (c *Clock) setWatched(watched bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.read()
	c.watched = watched
}

// Now returns the time, and every stall before it. The list only grows.
func (c *Clock) Now() (time.Duration, Stalls) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.read(), c.stalls
}

// read leaves out the nanoseconds, which are noise and do not compress.
func (c *Clock) read() time.Duration {
	now := time.Since(c.born).Truncate(time.Microsecond)
	if missed := (Span{c.last + tick, now}); c.watched && missed.Length() >= Least {
		c.stalls = append(c.stalls, missed)
	}
	c.last = now
	return now
}

// Timeout is a context that ends once its limit has passed, and what stalls cost it besides.
type Timeout struct {
	context.Context
	Limit time.Duration
	// From is when it began, on its clock.
	From  time.Duration
	cause error
}

// WithTimeout is context.WithTimeoutCause, but for stalls. The cause must not be nil.
func (c *Clock) WithTimeout(ctx context.Context, limit time.Duration, cause error) (*Timeout, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	t := &Timeout{Context: ctx, Limit: limit, cause: cause}
	t.From, _ = c.Now()
	go func() {
		for ctx.Err() == nil {
			now, stalls := c.Now()
			wait := Span{t.From, now}
			left := limit - (wait.Length() - stalls.Cost(wait))
			if left <= 0 {
				cancel(cause)
			}
			select {
			case <-time.After(left):
			case <-ctx.Done():
			}
		}
	}()
	return t, func() { cancel(nil) }
}

// Err is context.DeadlineExceeded once the time has run out.
func (t *Timeout) Err() error {
	if errors.Is(context.Cause(t.Context), t.cause) {
		return context.DeadlineExceeded
	}
	return t.Context.Err()
}

// WithTimeout is Clock.WithTimeout, on a clock of its own.
func WithTimeout(ctx context.Context, limit time.Duration, cause error) (context.Context, context.CancelFunc) {
	clock := NewClock()
	stop := clock.Watch()
	t, cancel := clock.WithTimeout(ctx, limit, cause)
	return t, func() { cancel(); stop() }
}
