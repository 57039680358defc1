package cluster

import (
	"context"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/thesis/thesis/internal/child/procfs"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

const (
	// startGap keeps members that start together from timing out together, and
	// splitting their first vote.
	startGap = 40 * time.Millisecond
	// headStart is about how long Compose takes to start a container, in which a quick dependency begins to listen.
	headStart = 300 * time.Millisecond
)

// Boot starts each service once its dependencies allow, and returns when every health check has passed and every job
// has finished. If ctx is a timeout that can be extended, it is, by the time for which passed checks are held back.
func (c *Cluster) Boot(ctx context.Context) error {
	c.booting = ctx
	c.bootTime.timeout, _ = ctx.(extensible)
	c.reached = map[system.Dependency]chan struct{}{}
	for _, m := range c.Members {
		c.reached[m.on(system.Started)], c.reached[m.on(system.Completed)] = m.started, m.booted
		c.reached[m.on(system.Healthy)] = make(chan struct{})
	}
	g, ctx := errgroup.WithContext(ctx)
	for i, m := range c.Members {
		g.Go(func() error { return m.boot(ctx, time.Duration(i)*startGap) })
	}
	if err := g.Wait(); err != nil {
		return err
	}
	for _, m := range c.Members {
		select {
		case <-m.booted:
		default:
			return schema.WorldNotReady.Reason("%s was not started", m.Spec.Name).At(m.Spec.Name)
		}
	}
	return nil
}

func (m *Member) on(condition system.Condition) system.Dependency {
	return system.Dependency{Service: m.Spec.Name, Condition: condition}
}

// waits lists the dependencies that ask more of a member than its start.
func (m *Member) waits() (all []system.Dependency) {
	for _, other := range m.cluster.Members {
		for _, dep := range other.Spec.DependsOn {
			if dep.Service == m.Spec.Name && dep.Condition != system.Started {
				all = append(all, dep)
			}
		}
	}
	return all
}

func (m *Member) healthIsAwaited() bool {
	return slices.ContainsFunc(m.waits(), func(dep system.Dependency) bool { return dep.Condition == system.Healthy })
}

// optional reports whether a member is no node, and some services wait for it of which none requires it.
func (m *Member) optional() bool {
	waits := m.waits()
	return m.port == 0 && len(waits) > 0 &&
		!slices.ContainsFunc(waits, func(dep system.Dependency) bool { return !dep.Optional })
}

// mayFail reports whether the boot goes on if the member exits with an error.
func (m *Member) mayFail() bool { return m.Spec.Job && m.optional() }

// passOver lets the boot go on without an optional member. how tells what became of it.
func (m *Member) passOver(how string) {
	m.cluster.rec.Event(oracle.Event{Type: schema.EventPassedOver, Service: m.Spec.Name, Message: how})
	m.cluster.passedOver.Store(m.Spec.Name, true)
}

func (m *Member) isPassedOver() bool {
	_, is := m.cluster.passedOver.Load(m.Spec.Name)
	return is
}

func (m *Member) boot(ctx context.Context, delay time.Duration) error {
	for _, dep := range m.Spec.DependsOn {
		if delay = 0; !m.cluster.Member(dep.Service).awaitCondition(ctx, dep) {
			// The dependency reports why it is late.
			return nil
		}
	}
	Sleep(ctx, delay)
	m.noteEarlyPass()
	if err := m.Start(ctx); err != nil {
		return schema.ReasonOf(err, schema.WorldNotReady).At(m.Spec.Name)
	}
	close(m.started)
	if err := m.awaitBooted(ctx); err != nil {
		return schema.WorldNotReady.Reason("%v", err).At(m.Spec.Name)
	}
	close(m.booted)
	return nil
}

func (m *Member) awaitBooted(ctx context.Context) error {
	checked := m.Spec.Health != nil && (!m.Spec.Job || m.healthIsAwaited())
	if checked {
		health := m.newFirstHealth()
		if err := Until(ctx, func() error { return health.try(ctx) }); err != nil {
			return err
		}
	}
	close(m.cluster.reached[m.on(system.Healthy)])
	if checked && !m.Spec.Job {
		return nil
	}
	return m.AwaitHealthy(ctx)
}

// awaitCondition reports whether the member let a service that depends on it start before ctx ended.
func (m *Member) awaitCondition(ctx context.Context, dep system.Dependency) bool {
	select {
	case <-m.cluster.reached[m.on(dep.Condition)]:
	case <-ctx.Done():
		return false
	}
	if in := m.instance(); in != nil && dep.Condition == system.Started {
		for time.Since(in.began) < headStart && in.mayYetListen() && Sleep(ctx, pollEvery) {
		}
	}
	return true
}

// instance returns the running one, or nil.
func (m *Member) instance() *instance {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.running
}

func (in *instance) pids() ([]int, error) {
	if in == nil {
		return nil, os.ErrProcessDone
	}
	return in.process.Pids()
}

func (in *instance) mayYetListen() bool {
	pids, _ := in.pids()
	return len(pids) > 0 && len(procfs.ListenedOnBy(pids)) == 0
}

type extensible interface{ Extend(time.Duration) }

// bootTime keeps some spans of time from counting against the boot's timeout.
type bootTime struct {
	timeout extensible

	mu sync.Mutex
	// until is the end of the last such span.
	until time.Time
}

// leaveOut takes the span from since until now. What it shares with earlier spans is left out once.
func (b *bootTime) leaveOut(since time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if now := time.Now(); b.timeout != nil {
		b.timeout.Extend(min(now.Sub(since), now.Sub(b.until)))
		b.until = now
	}
}
