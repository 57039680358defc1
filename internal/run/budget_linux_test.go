package run

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/stall"
	"github.com/thesis/thesis/internal/testenv/fake"
	"github.com/thesis/thesis/pkg/schema"
)

func TestTheBudget(t *testing.T) {
	const spent = "BUDGET_EXHAUSTED run.budget"
	fake.Run(t, "does not count the time to resolve the system", func(t *testing.T) {
		b := newBench(t, correct)
		b.OpenTakes, b.Budget = time.Hour, 181*time.Second
		b.expect(b.play(t.Context()), 0, "PASS", "1m0s PASS", "2m0s PASS", "3m0s PASS")
	})
	fake.Run(t, "stops a world, and starts no other", func(t *testing.T) {
		b := newBench(t, correct)
		b.Budget = 90 * time.Second
		b.expect(b.play(t.Context()), 3, spent, "1m0s PASS", "1m30s "+spent)
	})
	fake.Run(t, "bars a PASS in the last world's teardown", func(t *testing.T) {
		b := newBench(t, correct, correct, func(a *fake.Agent) error {
			defer time.Sleep(5 * time.Second)
			return correct(a)
		})
		b.Budget = 181 * time.Second
		b.expect(b.play(t.Context()), 3, "BUDGET_EXHAUSTED", "1m0s PASS", "2m0s PASS", "3m5s "+spent)
	})
	fake.Run(t, "runs out between two worlds", func(t *testing.T) {
		b := newBench(t, correct)
		b.Budget = 90 * time.Second
		r, worlds := b.start()
		r.PlayAll(t.Context(), worlds[:1])
		require.NoError(t, r.Stopped(t.Context()))
		time.Sleep(time.Minute)
		require.EqualError(t, r.Stopped(t.Context()), "the budget of 1m30s ran out")
		r.PlayAll(t.Context(), worlds[1:])
		b.expect(b.seal(r), 3, spent, "1m0s PASS")
	})
	fake.Run(t, "runs out while a world waits for its turn", func(t *testing.T) {
		b := newBench(t, correct)
		b.Budget = time.Second
		r, worlds := b.start()
		for range 3 {
			release, err := r.corpus.Slot(t.Context(), 3, nil)
			require.NoError(t, err)
			defer release()
		}
		r.PlayAll(t.Context(), worlds)
		b.expect(b.seal(r), 3, spent, "1s "+spent)
		require.Len(t, b.notes, 1)
		assert.Contains(t, b.notes[0], "limits.worlds")
	})
	fake.Run(t, "leaves time to judge what there is", func(t *testing.T) {
		b := newBench(t, stale)
		b.Budget = time.Second
		b.expect(b.play(t.Context()), 1, "FAIL run.budget", "1s FAIL run.budget")
	})
	fake.Run(t, "ranks below a world that proved nothing", func(t *testing.T) {
		b := newBench(t, correct, neverReady, correct)
		b.Budget = 150 * time.Second
		b.expect(b.play(t.Context()), 2, "INCONCLUSIVE",
			"1m0s PASS", "2m0s INCONCLUSIVE world.not_ready", "2m30s "+spent)
	})
	fake.Run(t, "gives an agent ten seconds to stop", func(t *testing.T) {
		b := newBench(t, func(a *fake.Agent) error { beginLoad(a, "2"); return a.Hang() })
		b.Budget = time.Minute
		b.expect(b.play(t.Context()), 3, spent, "1m10s "+spent)
	})
}

func TestAnInterruptedRunIsJudgedAndSealed(t *testing.T) {
	const interrupted = "INCONCLUSIVE run.interrupted"
	interrupt := func(t *testing.T, after time.Duration) context.Context {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(after, cancel)
		return ctx
	}
	fake.Run(t, "with no violation", func(t *testing.T) {
		b := newBench(t, correct)
		b.expect(b.play(interrupt(t, 90*time.Second)), 2, interrupted, "1m0s PASS", "1m30s "+interrupted)
	})
	fake.Run(t, "with one", func(t *testing.T) {
		b := newBench(t, stale)
		b.expect(b.play(interrupt(t, time.Second)), 1, "FAIL run.interrupted", "1s FAIL run.interrupted")
	})
	fake.Run(t, "after its last world", func(t *testing.T) {
		b := newBench(t, correct)
		r, worlds := b.start()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		r.Examine = func(string) {
			if time.Since(b.began) == 3*time.Minute {
				cancel()
			}
		}
		r.PlayAll(ctx, worlds)
		b.expect(b.seal(r), 2, interrupted, "1m0s PASS", "2m0s PASS", "3m0s PASS")
	})
}

func TestAGraceEndsTenSecondsLaterForTheSameCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, cause := time.Now(), schema.RunBudget.Reason("no more time")
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Minute, cause)
		defer cancel()
		late, release := lingering(ctx, stall.NewClock())
		defer release()
		<-late.Done()
		assert.Equal(t, 70*time.Second, time.Since(began))
		assert.Equal(t, cause, context.Cause(late))
	})
}
