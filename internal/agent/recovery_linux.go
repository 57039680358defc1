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

// extensions is how often the wait for recovery is made longer for a restart policy. A service that was started just
// before its dependency was back exits once more.
const extensions = 2

// recover waits for the system to serve again. The time that a restart policy has kept a service waiting is added to
// its patience, but a promise that is kept only in that time is neither kept nor broken.
func (w *world) recover(ctx context.Context) error {
	w.rec.Phase(oracle.PhaseRecover)
	patience, promised := recoveryTime(w.World), w.World.Require.Recovery > 0
	r := recovery{world: w, healed: time.Now(), hurried: promised, conclude: w.cluster.Recovered}
	unserved := r.await(ctx, patience)
	if r.hurried = false; promised {
		r.conclude = w.cluster.Interrupted
	}
	var added time.Duration
	for range extensions {
		late, delay := w.cluster.Delayed(r.healed)
		if delay = delay.Round(time.Millisecond); unserved == nil || unserved.Reason != nil || delay <= added {
			break
		}
		more := delay - added
		if added = delay; promised && late.Process() == nil {
			// It has yet to have its turn.
			more += patience
		}
		if unserved = r.await(ctx, more); unserved == nil && promised {
			return schema.RestartDelayed.Reason(
				"recovery took more than the promised %s, but the restart policy of %s had kept it waiting for %s",
				patience, late.Spec.Name, delay).At(late.Spec.Name)
		}
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case unserved != nil && unserved.Reason != nil:
		return unserved.Reason
	case unserved != nil:
		if unserved.Doubt == "" {
			w.rec.Event(oracle.Event{Type: oracle.EventUnrecovered, Services: unserved.Nodes, Message: unserved.Why})
		}
		if added > 0 {
			patience = time.Since(r.healed).Round(100 * time.Millisecond)
		}
		return schema.WorldNotRecovered.Reason("%s after the last heal, %s", patience, unserved.Why).
			At(unserved.Nodes[0]).Try("%s", unserved.Doubt)
	}
	w.cluster.AwaitSound(ctx)
	return nil
}

// recovery is the wait for a system to serve, and to be steady: none of its services exits for a while.
type recovery struct {
	*world
	healed time.Time
	// hurried cuts that while short, so that it breaks no promise. An exit that is missed so is a crash.
	hurried bool
	// conclude ends the wait, unless it returns a service that has just exited.
	conclude func(cluster.Lives) *cluster.Member
}

func (r recovery) await(ctx context.Context, patience time.Duration) *part.Unserved {
	due := time.Now().Add(patience)
	waiting, cancel := r.rec.WithTimeout(ctx, patience)
	defer cancel()
	for {
		lives := r.cluster.Lives()
		if unserved := r.awaitServing(waiting); unserved != nil {
			if m := r.cluster.Interrupted(lives); unserved.Doubt != "" && m != nil && m.Spec.Name == unserved.Nodes[0] {
				return notServing(m, m.Spec.Name+" does not stay up")
			}
			return unserved
		}
		steady := r.cluster.SteadyTime(r.healed)
		if r.hurried {
			steady = min(steady, time.Until(due)/2)
		}
		exiting := r.watch(ctx, lives, steady)
		if ctx.Err() != nil {
			return &part.Unserved{Reason: ctx.Err()}
		} else if exiting == nil {
			exiting = r.conclude(lives)
		}
		if exiting == nil {
			return nil
		} else if !cluster.Sleep(waiting, watchEvery) {
			return notServing(exiting, exiting.Spec.Name+" does not stay up")
		}
	}
}

const watchEvery = 10 * time.Millisecond

// watch returns the first member to be interrupted within some time.
func (r recovery) watch(ctx context.Context, lives cluster.Lives, d time.Duration) (interrupted *cluster.Member) {
	if d <= 0 {
		return nil
	}
	watching, cancel := r.rec.WithTimeout(ctx, d)
	defer cancel()
	for interrupted == nil && cluster.Sleep(watching, watchEvery) {
		interrupted = r.cluster.Interrupted(lives)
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
	for _, m := range w.cluster.Members {
		// It may be right not to listen, as a standby is, so this breaks no promise of recovery.
		if err := m.AwaitListeningAgain(ctx); err != nil && m.Process() != nil {
			return &part.Unserved{
				Nodes: []string{m.Spec.Name}, Why: err.Error(),
				Doubt: "read its log; if it serves all the same, give it a healthcheck that says so",
			}
		} else if err != nil {
			return notServing(m, m.Spec.Name+" is not running")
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
