package stall

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// skip moves a clock on with no reading, as a stall does.
func (c *Clock) skip(d time.Duration) {
	_ = c.Hold(func() error { c.born = c.born.Add(-d); return nil })
}

func TestAWatchedClockNoticesOnlyLongGaps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const tick = 10 * time.Millisecond
		c := NewClock()
		time.Sleep(time.Second)
		stop := c.Watch(tick)
		time.Sleep(time.Second)
		synctest.Wait()
		c.skip(Least - tick)
		before, stalls := c.Now()
		require.Empty(t, stalls)
		c.skip(time.Minute)
		stop()
		time.Sleep(time.Second)
		_, stalls = c.Now()
		assert.Equal(t, Stalls{{before + tick, before + time.Minute}}, stalls)
	})
}

func TestATimeoutGoesOnForWhatAStallCostIt(t *testing.T) {
	for stalled, lasts := range map[time.Duration]time.Duration{
		0: 10 * time.Second, time.Second: 12 * time.Second, time.Minute: 130 * time.Second,
	} {
		synctest.Test(t, func(t *testing.T) {
			c, cause := NewClock(), errors.New("too late")
			defer c.Watch(10 * time.Millisecond)()
			timeout, cancel := c.WithTimeout(t.Context(), 10*time.Second, cause)
			defer cancel()
			derived, release := context.WithCancel(timeout)
			defer release()
			time.Sleep(time.Second)
			c.skip(stalled)
			<-derived.Done()
			now, _ := c.Now()
			assert.InDelta(t, lasts.Seconds(), now.Seconds(), 0.05)
			assert.Equal(t, context.DeadlineExceeded, derived.Err())
			assert.Equal(t, cause, context.Cause(derived))
		})
	}
}

func TestATimeoutThatIsCancelledHasNotRunOut(t *testing.T) {
	parent, cancel := context.WithCancel(t.Context())
	timeout, release := WithTimeout(parent, time.Hour, nil)
	defer release()
	require.NoError(t, timeout.Err())
	cancel()
	<-timeout.Done()
	assert.Equal(t, context.Canceled, timeout.Err())
}
