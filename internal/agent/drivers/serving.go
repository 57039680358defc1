package drivers

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/agent/part"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// settlePatience is the longest wait for a service that stays busy, and does not listen where it said.
const settlePatience = 30 * time.Second

// serving remembers how each service served before the first fault.
type serving struct {
	mu sync.Mutex
	// open holds those of its ports that were not on loopback alone.
	ports, open map[string][]int
	// processes holds the last life of each that was seen to serve so.
	processes map[string]backend.Process
	// again is set while all have been seen to serve after the last heal.
	again atomic.Bool
}

// AwaitReady implements part.Part. With no client to probe them, it goes by the ports on which the services listen.
func (r *Runner) AwaitReady(ctx context.Context) error {
	var settling errgroup.Group
	for _, m := range r.lasting() {
		settling.Go(func() error { return m.AwaitSettled(ctx, min(settlePatience, r.timeouts.Boot/2)) })
	}
	if err := settling.Wait(); err != nil {
		return err
	}
	r.serving.mu.Lock()
	defer r.serving.mu.Unlock()
	r.serving.ports, r.serving.open = map[string][]int{}, map[string][]int{}
	r.serving.processes = map[string]backend.Process{}
	for _, m := range r.lasting() {
		name, declared := m.Spec.Name, m.Spec.Ports
		ports, open := m.Listening()
		// A service declares the ports of those that share its network too.
		for _, mate := range r.lasting() {
			if mate.Spec.NetworkOf == name {
				declared = cluster.Without(declared, mate.Ports())
			}
		}
		if unused := cluster.Without(declared, ports); len(unused) > 0 {
			r.rec.Event(oracle.Event{Type: schema.EventUnusedPorts, Service: name, Message: spellPorts(unused)})
		}
		r.serving.processes[name] = m.Process()
		r.serving.ports[name], r.serving.open[name] = m.FixedPorts(ports), open
	}
	return nil
}

func (r *Runner) lasting() []*cluster.Member {
	return slices.DeleteFunc(slices.Clone(r.world.Cluster.Members), func(m *cluster.Member) bool { return m.Spec.Job })
}

// MayInject implements part.Part. It holds no fault back, but before the first it forgets the ports that were
// closed since the boot, which a service need not open again.
func (r *Runner) MayInject() bool {
	if r.faulted.Load() {
		return true
	}
	r.serving.mu.Lock()
	defer r.serving.mu.Unlock()
	for name, ports := range r.serving.ports {
		if len(ports) > 0 {
			now, open := r.world.Cluster.Member(name).Listening()
			r.serving.ports[name], r.serving.open[name] = cluster.Among(ports, now), open
		}
	}
	return true
}

// AwaitServing implements part.Part: each service must listen again where it did before the first fault.
func (r *Runner) AwaitServing(ctx context.Context) *part.Unserved {
	if r.serving.again.Store(false); !r.faulted.Load() {
		return nil
	}
	for _, m := range r.lasting() {
		owed, _ := r.portsOf(m)
		if err := r.awaitListening(ctx, m, owed); err != nil {
			return &part.Unserved{Nodes: []string{m.Spec.Name}, Why: err.Error()}
		}
	}
	for _, m := range r.lasting() {
		_, doubted := r.portsOf(m)
		if err := r.awaitListening(ctx, m, doubted); err != nil {
			return &part.Unserved{
				Nodes: []string{m.Spec.Name}, Why: err.Error(),
				Doubt: "if its new version has no use for the port, give that a healthcheck; " +
					"if it must listen there, list the port under expose",
			}
		}
	}
	r.serving.again.Store(true)
	return nil
}

// Finish implements part.Part. A service that had recovered must still have its declared ports, since no command
// may have missed one.
func (r *Runner) Finish(ctx context.Context) error {
	if !r.serving.again.Load() {
		return nil
	}
	waiting, cancel := r.rec.WithTimeout(ctx, r.timeouts.Window)
	defer cancel()
	for _, m := range r.lasting() {
		owed, _ := r.portsOf(m)
		declared := cluster.Among(owed, m.Spec.Ports)
		if err := r.awaitListening(waiting, m, declared); err != nil && ctx.Err() == nil {
			r.rec.Problem(schema.WorldNotRecovered.Reason("at the end of the load, %v", err).At(m.Spec.Name).
				Try("read its log: it had recovered, and closed the port later"))
		}
	}
	return nil
}

// portsOf sorts the ports on which a service listened before the first fault. Another version owes only those that
// Compose declares. It may have given up the rest, or may have stopped halfway: only a health check can tell.
func (r *Runner) portsOf(m *cluster.Member) (owed, doubted []int) {
	r.serving.mu.Lock()
	ports := r.serving.ports[m.Spec.Name]
	r.serving.mu.Unlock()
	version, spec := m.Version()
	if version == system.BaseVersion {
		return ports, nil
	}
	undeclared := cluster.Without(ports, m.Spec.Ports)
	if spec.Health == nil {
		doubted = undeclared
	}
	return cluster.Without(ports, undeclared), doubted
}

func (r *Runner) awaitListening(ctx context.Context, m *cluster.Member, ports []int) error {
	if len(ports) == 0 {
		return nil
	}
	r.serving.mu.Lock()
	wasOpen := cluster.Among(ports, r.serving.open[m.Spec.Name])
	r.serving.mu.Unlock()
	return cluster.Until(ctx, func() error {
		now, open := m.Listening()
		if closed := cluster.Without(ports, now); len(closed) > 0 {
			return fmt.Errorf("%s does not listen again on %s", m.Spec.Name, spellPorts(closed))
		} else if hidden := cluster.Without(wasOpen, open); len(hidden) > 0 {
			return fmt.Errorf("%s listens on %s only on loopback, where nobody can reach it", m.Spec.Name, spellPorts(hidden))
		}
		return nil
	})
}

// awaitPlace returns nil once a command has somewhere to run. A service that was started again must first serve
// as it did, or a command that uses it would fail of its own early start.
func (r *Runner) awaitPlace(ctx context.Context, c schema.Command) error {
	if c.At == "" {
		return ctx.Err()
	}
	m := r.world.Cluster.Member(c.At)
	for m.AwaitRunning(ctx) == nil && ctx.Err() == nil {
		process := m.Process()
		r.serving.mu.Lock()
		known, booted := r.serving.processes[c.At]
		r.serving.mu.Unlock()
		if !booted || process == known {
			return nil
		}
		if m.AwaitHealthy(ctx) == nil && r.awaitListening(ctx, m, slices.Concat(r.portsOf(m))) == nil {
			r.serving.mu.Lock()
			r.serving.processes[c.At] = process
			r.serving.mu.Unlock()
		}
	}
	return ctx.Err()
}

func spellPorts(ports []int) string {
	words := make([]string, len(ports))
	for i, port := range ports {
		words[i] = strconv.Itoa(port)
	}
	if len(ports) > 1 {
		return "ports " + strings.Join(words, ", ")
	}
	return "port " + words[0]
}
