// Package cluster keeps a world's services: it boots them in order, lets faults
// stop and start them, and says who is answerable for each exit.
package cluster

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

const (
	pollEvery = 25 * time.Millisecond
	// freezeWithin allows for a busy engine, which must be asked for the processes of a service.
	freezeWithin = 10 * time.Second
)

// Cluster is the services of one world.
type Cluster struct {
	// Members are sorted by name.
	Members []*Member
	// BeforeStop, if set before the first fault, is called when one is about to end a service.
	BeforeStop func(service string)

	backend backend.Backend
	rec     *wire.Recorder
	abort   func(error)
	ready   atomic.Bool
	closing atomic.Bool
	waiters sync.WaitGroup
	// faulted is set once a member has had an excuse, and refused names the first whose write found no room.
	faulted atomic.Bool
	refused atomic.Pointer[string]
	// reached has a channel for each condition of each member, which is closed once the boot has met it.
	reached  map[system.Dependency]chan struct{}
	bootTime bootTime
	// booting is the context of the boot, which outlasts Boot.
	booting context.Context
	// passedOver has the name of each member that the boot went on without.
	passedOver sync.Map
}

// New creates the services and starts none. When one of them ends as it should
// not, the cluster calls abort with a schema.Reason.
func New(
	ctx context.Context, b backend.Backend, sys system.System, nodes []schema.Node,
	rec *wire.Recorder, abort func(error),
) (*Cluster, error) {
	c := &Cluster{Members: make([]*Member, len(sys.Services)), backend: b, rec: rec, abort: abort}
	ports := map[string]int{}
	for _, node := range nodes {
		ports[node.Name] = node.Port
	}
	before, created := fillOrder(sys), map[string]chan struct{}{}
	for _, name := range sys.Names() {
		created[name] = make(chan struct{})
	}
	var g errgroup.Group
	for i, svc := range sys.Services {
		g.Go(func() error {
			defer close(created[svc.Name])
			for _, other := range before[svc.Name] {
				<-created[other]
			}
			watch := &refusalWatch{cluster: c, service: svc.Name}
			log := &tail{}
			service, err := b.Create(ctx, svc, io.MultiWriter(watch, log, rec.Log(svc.Name)))
			if err != nil {
				return schema.ReasonOf(fmt.Errorf("creating %s: %w", svc.Name, err), schema.HostError).At(svc.Name)
			}
			c.Members[i] = &Member{
				Spec: svc, Service: service, port: ports[svc.Name], cluster: c, tail: log,
				started: make(chan struct{}), booted: make(chan struct{}),
			}
			return nil
		})
	}
	return c, g.Wait()
}

// Member returns the service of that name, or nil.
func (c *Cluster) Member(name string) *Member {
	for _, m := range c.Members {
		if m.Spec.Name == name {
			return m
		}
	}
	return nil
}

// Ready ends the boot: from now on an exit is a crash, unless a fault explains it.
func (c *Cluster) Ready() error {
	c.ready.Store(true)
	for _, m := range c.Members {
		if !m.Spec.Job && m.Process() == nil {
			return schema.WorldNotReady.Reason("%s keeps exiting", m.Spec.Name).At(m.Spec.Name)
		}
		m.mu.Lock()
		m.watchServer(m.running)
		m.mu.Unlock()
	}
	return nil
}

// Freeze pauses every service for good, so that none sees its world taken apart and crashes of that.
func (c *Cluster) Freeze() {
	if c.closing.Swap(true) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), freezeWithin)
	defer cancel()
	var pausing sync.WaitGroup
	defer pausing.Wait()
	for _, m := range c.Members {
		if m == nil {
			continue
		}
		if !c.ready.Load() {
			m.noteEnd()
		}
		if process := m.Process(); process != nil {
			pausing.Go(func() { _ = process.Pause(ctx) })
		}
	}
}

// Close ends every service, and returns when all their output is recorded.
func (c *Cluster) Close() error {
	c.Freeze()
	err := c.backend.Close()
	c.waiters.Wait()
	for _, m := range c.Members {
		if c.ready.Load() && m.Service.LogsMissing() {
			m.abort(schema.LogMissing.Reason("%s wrote no file that matches x-thesis.logs", m.Spec.Name))
		}
	}
	return err
}
