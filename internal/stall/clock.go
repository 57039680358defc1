package stall

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Least is the shortest stall that a clock notices.
const Least = 50 * time.Millisecond

// Clock counts from its start. While it is watched, a long gap between two readings is a stall.
type Clock struct {
	born time.Time

	mu sync.Mutex
	// tick is 0 unless it is watched.
	tick   time.Duration
	last   time.Duration
	stalls Stalls
}

// NewClock starts a clock.
func NewClock() *Clock { return &Clock{born: time.Now()} }

// Watch has the clock notice stalls until stop is called. It may miss the first tick of each.
func (c *Clock) Watch(tick time.Duration) (stop func()) {
	c.setTick(tick)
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
		c.setTick(0)
	})
}

func (c *Clock) setTick(tick time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.read()
	c.tick = tick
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
	if missed := (Span{c.last + c.tick, now}); c.tick > 0 && missed.Length() >= Least {
		c.stalls = append(c.stalls, missed)
	}
	c.last = now
	return now
}

// Hold runs a task that keeps the process from its work. If the task takes long, that is a stall.
func (c *Clock) Hold(task func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return task()
}

// Timeout is a context that ends once its limit has passed, and what stalls cost it besides.
type Timeout struct {
	context.Context
	Limit time.Duration
	// From is when it began, on its clock.
	From   time.Duration
	ranOut atomic.Bool
	extra  atomic.Int64
	// done is not the inner context's, or those derived from this one would take that one's Err.
	done chan struct{}
}

// WithTimeout is context.WithTimeoutCause, but for stalls.
func (c *Clock) WithTimeout(ctx context.Context, limit time.Duration, cause error) (*Timeout, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	t := &Timeout{Context: ctx, Limit: limit, done: make(chan struct{})}
	context.AfterFunc(ctx, func() { close(t.done) })
	t.From, _ = c.Now()
	go func() {
		for ctx.Err() == nil {
			now, stalls := c.Now()
			wait := Span{t.From, now}
			left := limit + time.Duration(t.extra.Load()) - (wait.Length() - stalls.Cost(wait))
			if left <= 0 {
				t.ranOut.Store(true)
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

// Extend gives it more time, unless it has run out.
func (t *Timeout) Extend(more time.Duration) { t.extra.Add(int64(more)) }

// Done implements context.Context.
func (t *Timeout) Done() <-chan struct{} { return t.done }

// Err is context.DeadlineExceeded once the time has run out.
func (t *Timeout) Err() error {
	select {
	case <-t.done:
	default:
		return nil
	}
	if t.ranOut.Load() {
		return context.DeadlineExceeded
	}
	return t.Context.Err()
}

// WithTimeout is Clock.WithTimeout, on a clock of its own.
func WithTimeout(ctx context.Context, limit time.Duration, cause error) (context.Context, context.CancelFunc) {
	clock := NewClock()
	stop := clock.Watch(max(limit/100, time.Millisecond))
	t, cancel := clock.WithTimeout(ctx, limit, cause)
	return t, func() { cancel(); stop() }
}
