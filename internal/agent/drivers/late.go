package drivers

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

const (
	watchPortsEvery = 100 * time.Millisecond
	// latePatience is how long after it was taken to be ready a service that listens nowhere is waited for.
	latePatience = 10 * time.Second
)

// late is what is known of the services whose readiness was a guess.
type late struct {
	guessedAt time.Time
	// deaf counts those that have never listened.
	deaf atomic.Int64
}

// watchLate records each port that such a service opens from now on.
func (d *drivers) watchLate() {
	d.late.guessedAt = time.Now()
	for _, m := range d.lasting() {
		if !m.ReadinessIsGuessed() {
			continue
		}
		ports := m.WatchPorts()
		first, known := m.Process(), m.FixedPorts(ports())
		if len(known) == 0 {
			d.late.deaf.Add(1)
		}
		d.watchers.Go(func() {
			for cluster.Sleep(d.watching, watchPortsEvery) {
				opened := cluster.Without(m.FixedPorts(ports()), known)
				// What it opens once a fault has started it again tells nothing of its boot, unless that was cut short.
				if m.Process() != first && len(known) > 0 {
					return
				} else if len(opened) == 0 {
					continue
				}
				d.rec.Event(oracle.Event{Type: schema.EventListening, Service: m.Spec.Name, Message: spellPorts(opened)})
				if len(known) == 0 {
					d.late.deaf.Add(-1)
				}
				known = append(known, opened...)
			}
		})
	}
}

// Finish gives a service that has never listened some more time to, if a driver has never passed. A short world
// would otherwise end before it could be seen that the driver had been started too early.
func (d *drivers) Finish(ctx context.Context) error {
	neverPassed := func(c schema.Command) bool { return !d.hasPassed(c) }
	if d.failed.Load() && slices.ContainsFunc(d.workload.Drivers, neverPassed) {
		for d.late.deaf.Load() > 0 && time.Since(d.late.guessedAt) < latePatience && cluster.Sleep(ctx, watchPortsEvery) {
		}
	}
	return d.Runner.Finish(ctx)
}
