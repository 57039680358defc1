package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/agent/part"
	"github.com/thesis/thesis/internal/oracle/health"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// honourRestarts tells the cluster what the world says of exits.
func (w *world) honourRestarts() {
	var nodes []string
	for _, node := range w.World.Nodes {
		if node.Port != 0 || !w.NodesUnlisted {
			nodes = append(nodes, node.Name)
		}
	}
	var panics health.PanicOptions
	if at := slices.IndexFunc(w.World.Oracles, func(o schema.Oracle) bool {
		return o.Name == "no-panic-log" && o.Command == nil
	}); at >= 0 {
		// The oracle refuses options that are wrong.
		_ = json.Unmarshal(w.World.Oracles[at].Options, &panics)
	}
	w.cluster.HonourRestarts(nodes, panics)
}

// recoveryTime is how long the system has to serve again after the last heal.
func recoveryTime(w schema.World) time.Duration {
	return cmp.Or(w.Require.Recovery, w.Timeouts.Recover)
}

// recover waits for the system to serve again. The time that a restart policy has kept a service waiting is added to
// its patience, but a promise that is kept only in that time is neither kept nor broken.
func (w *world) recover(ctx context.Context) error {
	w.rec.Phase(oracle.PhaseRecover)
	healed, patience, promised := time.Now(), recoveryTime(w.World), w.World.Require.Recovery > 0
	unserved := w.awaitRecovery(ctx, healed, patience, w.cluster.Recovered)
	if late, delay := w.cluster.Delayed(healed); unserved != nil && unserved.Reason == nil && delay > 0 {
		conclude := w.cluster.Recovered
		if promised {
			conclude = w.cluster.Interrupted
		}
		if unserved = w.awaitRecovery(ctx, healed, delay, conclude); unserved == nil && promised {
			return schema.RestartDelayed.Reason(
				"recovery was due within %s and took %s, but the restart policy of %s kept it waiting for %s of that",
				patience, time.Since(healed).Round(time.Millisecond), late.Spec.Name, delay.Round(time.Millisecond),
			).At(late.Spec.Name)
		}
		patience += delay.Round(time.Millisecond)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case unserved != nil && unserved.Reason != nil:
		return unserved.Reason
	case unserved != nil:
		w.rec.Event(oracle.Event{Type: oracle.EventUnrecovered, Services: unserved.Nodes, Message: unserved.Why})
		return schema.WorldNotRecovered.Reason("%s after the last heal, %s", patience, unserved.Why).
			At(unserved.Nodes[0])
	}
	w.cluster.AwaitSound(ctx)
	return nil
}

// awaitRecovery returns nil once the system serves, has been steady since, and conclude finds no service interrupted.
func (w *world) awaitRecovery(
	ctx context.Context, healed time.Time, patience time.Duration, conclude func(cluster.Lives) *cluster.Member,
) *part.Unserved {
	due := time.Now().Add(patience)
	waiting, cancel := w.rec.WithTimeout(ctx, patience)
	defer cancel()
	for {
		lives := w.cluster.Lives()
		if unserved := w.awaitServing(waiting); unserved != nil {
			return unserved
		}
		steady := w.cluster.SteadyTime(healed)
		if w.World.Require.Recovery > 0 {
			// The watch must not break the promise. An exit that it misses is a crash.
			steady = min(steady, time.Until(due)/2)
		}
		exiting := w.watchLives(waiting, lives, steady)
		if exiting == nil {
			if exiting = conclude(lives); exiting == nil {
				return nil
			}
		}
		if !cluster.Sleep(waiting, 10*time.Millisecond) {
			return notServing(exiting, exiting.Spec.Name+" does not stay up")
		}
	}
}

// watchLives returns the first member to be interrupted within some time, which the end of ctx cuts short.
func (w *world) watchLives(ctx context.Context, lives cluster.Lives, d time.Duration) (interrupted *cluster.Member) {
	if d <= 0 {
		return nil
	}
	watching, cancel := w.rec.WithTimeout(ctx, d)
	defer cancel()
	for interrupted == nil && cluster.Sleep(watching, 10*time.Millisecond) {
		interrupted = w.cluster.Interrupted(lives)
	}
	return interrupted
}

func (w *world) awaitServing(ctx context.Context) *part.Unserved {
	for _, m := range w.cluster.Members {
		if err := cmp.Or(m.AwaitHooks(ctx), m.AwaitHealthy(ctx)); err != nil {
			return notServing(m, err.Error())
		}
	}
	for _, p := range w.parts {
		if unserved := p.AwaitServing(ctx); unserved != nil {
			return unserved
		}
	}
	return nil
}

func notServing(m *cluster.Member, why string) *part.Unserved {
	if exits := m.Exits(); exits != "" {
		why += ": " + exits
	}
	return &part.Unserved{Nodes: []string{m.Spec.Name}, Why: why}
}
