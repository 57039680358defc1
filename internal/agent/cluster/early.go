package cluster

import (
	"context"
	"fmt"
	"time"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// EarlyPass is a pass of a health check that counted before Docker would have run the check.
type EarlyPass struct {
	Service string
	// due is when Docker would have.
	due time.Time
}

// Hint says how to do without it.
func (p EarlyPass) Hint() string {
	return fmt.Sprintf("give %s `x-thesis: {slow_start: true}`, or a check that passes only once it is ready", p.Service)
}

func (p EarlyPass) orLater(other EarlyPass) EarlyPass {
	if other.due.After(p.due) {
		return other
	}
	return p
}

// noteEarlyPass finds, for a member that is about to start, the pass for which Compose would still be waiting longest.
func (m *Member) noteEarlyPass() {
	var latest EarlyPass
	for _, dep := range m.Spec.DependsOn {
		other := m.cluster.Member(dep.Service)
		if latest = latest.orLater(other.startedOn); dep.Condition == system.Healthy {
			latest = latest.orLater(other.passed)
		}
	}
	if latest.due.After(time.Now()) {
		m.startedOn = latest
	}
}

// failedEarly reports whether an exit proves nothing, since Compose would not yet have started that life.
func (m *Member) failedEarly(in *instance, exit backend.Exit) bool {
	return in.exit.Cause == oracle.CauseBoot && exit != backend.Exit{} && in.began.Before(m.startedOn.due)
}

// startAgain starts a member that failed early when Compose would have started it. how tells of the failure.
func (m *Member) startAgain(failed *instance, how string) {
	c, pass := m.cluster, m.startedOn
	defer m.startsAgain.Store(false)
	c.rec.ExcuseLife(m.Spec.Name)
	c.rec.Event(oracle.Event{
		Type: schema.EventStartedEarly, Service: m.Spec.Name, Hint: pass.Hint(),
		Message: fmt.Sprintf("%s after an early start: the health check of %s had passed before Docker would "+
			"have run it", how, pass.Service),
		Figures: map[string]int64{"limit": int64(max(pass.due.Sub(failed.began), time.Since(failed.began)))},
	})
	ctx, since := c.booting, failed.began
	for c.bootTime.leaveOut(since); time.Now().Before(pass.due); c.bootTime.leaveOut(since) {
		if since = time.Now(); !Sleep(ctx, min(pollEvery, time.Until(pass.due))) || c.closing.Load() {
			return
		}
	}
	for _, dep := range m.Spec.DependsOn {
		other := c.Member(dep.Service)
		if other.awaitSecondStart(ctx) != nil || !other.awaitCondition(ctx, dep) ||
			dep.Condition == system.Healthy && other.AwaitHealthy(ctx) != nil {
			return
		}
	}
	var err error
	select {
	case <-m.started:
		err = m.Start(ctx)
	default:
		// The first start is still at its hooks, and runs them again.
		m.mu.Lock()
		_, err = m.launch(ctx)
		m.mu.Unlock()
	}
	if err != nil && !c.closing.Load() {
		m.abort(schema.ReasonOf(err, schema.WorldNotReady))
	}
}

func (m *Member) awaitSecondStart(ctx context.Context) error {
	return Until(ctx, func() error {
		if m.startsAgain.Load() {
			return schema.WorldNotReady.Reason("%s was not started again", m.Spec.Name).At(m.Spec.Name)
		}
		return nil
	})
}

// AwaitSecondStarts returns once each member that failed early has been started again, and is healthy.
func (c *Cluster) AwaitSecondStarts(ctx context.Context) error {
	for _, m := range c.Members {
		if !m.failedOnce.Load() {
			continue
		}
		if err := m.awaitSecondStart(ctx); err != nil {
			return err
		} else if err := m.AwaitHealthy(ctx); err != nil {
			return schema.WorldNotReady.Reason("%v", err).At(m.Spec.Name)
		}
	}
	return nil
}
