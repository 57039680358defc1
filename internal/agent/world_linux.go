package agent

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/agent/fabric"
	"github.com/thesis/thesis/internal/agent/fabric/veth"
	"github.com/thesis/thesis/internal/agent/hostcheck"
	"github.com/thesis/thesis/internal/agent/load"
	"github.com/thesis/thesis/internal/agent/nemesis"
	"github.com/thesis/thesis/internal/agent/scenario"
	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/fault"
	"github.com/thesis/thesis/internal/judge/floor"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// errStopped ends a world for a reason that the runner knows, or learns from the stream's end.
var errStopped = errors.New("stopped by the runner")

type world struct {
	wire.Spec
	open   hostcheck.Opener
	rec    *wire.Recorder
	floors *floor.Tracker
	// abort ends the world early. The first cause is the one recorded.
	abort context.CancelCauseFunc

	facilities *fault.Facilities
	backend    backend.Backend
	fabric     *fabric.Switch
	cluster    *cluster.Cluster
	load       *load.Load
	recovery   *load.Recovery
	// hasFailingDisk says that the services write to FUSE.
	hasFailingDisk bool
	// scenario is nil in a world that has a schedule.
	scenario *scenario.Scenario
}

func (w *world) run(ctx context.Context) {
	for _, phase := range []func(context.Context) error{w.build, w.boot, w.loadWithFaults, w.finalReads} {
		if err := phase(ctx); err != nil {
			w.abort(err)
		}
		if ctx.Err() != nil {
			break
		}
	}
	w.teardown()
	if err := context.Cause(ctx); err != nil && !errors.Is(err, errStopped) {
		w.problem(err)
	}
}

// problem records why the world cannot PASS.
func (w *world) problem(err error) {
	why := w.explained(schema.ReasonOf(err, schema.HostError))
	if why.Code == schema.HostDiskFull {
		size := (backend.StorageSize(w.System) + 1<<19) >> 20
		why = why.Try("a world has %d MiB of storage: raise that, as with %s=%dMiB, or free some disk or memory",
			size, system.StorageVariable, 2*size)
	}
	w.rec.Problem(why)
}

// build makes the storage, the network and the clients.
func (w *world) build(ctx context.Context) (err error) {
	w.rec.Phase(oracle.PhaseBoot)
	w.facilities = fault.NewFacilities(w.World)
	if w.World.Scenario != nil {
		if w.scenario, err = scenario.New(w.Spec, w.rec); err != nil {
			return err
		}
	}
	program, err := load.TakeProgram(&w.Spec)
	if err != nil {
		return err
	}
	hooks := w.facilities.Hooks()
	w.hasFailingDisk = hooks.MountDisk != nil
	b, err := w.open(ctx, w.System, hooks)
	if err != nil {
		return err
	}
	w.backend = b
	if w.cluster, err = cluster.New(ctx, b, w.System, w.World.Nodes, w.rec, w.abort); err != nil {
		return err
	}
	if err := w.facilities.Prepare(w.cluster.Members); err != nil {
		return err
	}
	if w.fabric, err = fabric.NewSwitch(veth.Connect); err != nil {
		return err
	}
	var hosts []backend.ClientHost
	var plugging errgroup.Group
	plugging.Go(func() (err error) { hosts, err = w.plugClients(ctx, program); return err })
	for _, m := range w.cluster.Members {
		plugging.Go(func() error {
			return w.fabric.Plug(m.Service.Netns(), fabric.Host{Name: m.Spec.Name, Addresses: m.Spec.Prefixes()})
		})
	}
	if err := plugging.Wait(); err != nil {
		return err
	}
	w.load, err = load.Open(w.Spec, w.rec, hosts)
	return err
}

func (w *world) boot(ctx context.Context) error {
	ctx, cancel := w.rec.WithTimeout(ctx, w.World.Timeouts.Boot)
	defer cancel()
	err := w.cluster.Boot(ctx)
	if err == nil {
		err = w.load.AwaitReady(ctx)
	}
	if err == nil {
		err = errors.Join(w.cluster.Ready(), w.facilities.Settle())
	}
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("not ready after %s: %w", w.World.Timeouts.Boot, err)
	} else if err != nil {
		return err
	}
	w.rec.Event(oracle.Event{Type: oracle.EventReady, Figures: map[string]int64{
		"volumes_made": int64(len(w.System.Volumes)), "nodes_found_empty": int64(len(w.World.Nodes)),
	}})
	return nil
}

// loadWithFaults keeps the load going through every window, and until the
// system has recovered from the last.
func (w *world) loadWithFaults(ctx context.Context) error {
	loading, stop := context.WithCancel(ctx)
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	w.fabric.ForgetTraffic()
	w.recovery = w.load.NewRecovery(w.floors)
	w.rec.Phase(oracle.PhaseLoad)
	began := time.Now()
	clients.Go(func() { w.load.Run(ctx, loading, w.recovery) })
	clients.Go(func() { w.watchStorage(loading) })

	n := &nemesis.Nemesis{
		World: w.World, Cluster: w.cluster, Fabric: w.fabric, Facilities: w.facilities,
		Load: w.load, Floors: w.floors, Rec: w.rec,
	}
	shift, err := w.play(ctx, n, began)
	if err != nil {
		return err
	}
	w.recovery.Begin()
	if err := w.recover(ctx); err != nil {
		return err
	}
	cluster.Sleep(ctx, time.Until(began.Add(w.World.Duration+shift)))
	n.AwaitResumed(ctx)
	// Like a window, the load is a minimum: a slow host makes it longer.
	held, cancel := w.rec.WithTimeout(ctx, w.World.Timeouts.Window)
	defer cancel()
	_ = cluster.Until(held, func() error { _, lack := w.floors.Ops(); return lack })
	// Under require.recovery it also lasts until each node that took writes, or a standby in its place, takes one.
	promised, cancel := w.rec.WithTimeout(ctx, w.World.Require.Recovery)
	defer cancel()
	_ = cluster.Until(promised, w.floors.Recovering)
	return nil
}

// watchStorage lets the backend see storage that fills and is then freed. It keeps
// away from FUSE, where an agent that waits may not be killable (D-035).
func (w *world) watchStorage(ctx context.Context) {
	for !w.hasFailingDisk && cluster.Sleep(ctx, 20*time.Millisecond) && !w.backend.Full() {
	}
}

// play injects and heals the faults, and returns how much longer than planned the load must last.
func (w *world) play(ctx context.Context, n *nemesis.Nemesis, began time.Time) (time.Duration, error) {
	if w.scenario == nil {
		return n.Play(ctx, began)
	}
	err := w.scenario.Play(ctx, n, began)
	// As after a schedule, the load outlasts the last heal.
	return max(time.Since(began)+min(time.Second, w.World.Duration)-w.World.Duration, 0), err
}

func (w *world) recover(ctx context.Context) error {
	w.rec.Phase(oracle.PhaseRecover)
	patience := w.World.Timeouts.Recover
	if promised := w.World.Require.Recovery; promised > 0 {
		patience = promised
	}
	waiting, cancel := w.rec.WithTimeout(ctx, patience)
	defer cancel()
	unserved := w.awaitHealthy(waiting)
	healthy := unserved == nil
	if healthy {
		unserved = w.load.AwaitServing(waiting)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case unserved != nil && healthy && w.floors.ClientsServed():
		// With no event, no oracle says that the nodes did not serve.
		return schema.WorldNotRecovered.
			Reason("%s after the last heal, the clients had been served, but not the key %q: %s",
				patience, workload.ProbeKey, unserved.Why).
			At(unserved.Nodes[0]).
			Try("if the system limits its clients' rate, lower workload.rate; if not, look for a shard that is down")
	case unserved != nil:
		w.rec.Event(oracle.Event{Type: oracle.EventUnrecovered, Services: unserved.Nodes, Message: unserved.Why})
		return schema.WorldNotRecovered.Reason("%s after the last heal, %s", patience, unserved.Why).
			At(unserved.Nodes[0])
	}
	w.rec.Event(oracle.Event{Type: oracle.EventRecovered})
	return nil
}

func (w *world) awaitHealthy(ctx context.Context) *load.Unserved {
	for _, m := range w.cluster.Members {
		if err := m.AwaitHealthy(ctx); err != nil {
			return &load.Unserved{Nodes: []string{m.Spec.Name}, Why: err.Error()}
		}
	}
	return nil
}

func (w *world) finalReads(ctx context.Context) error {
	w.rec.Phase(oracle.PhaseFinal)
	w.load.FinalReads(ctx)
	w.recovery.RewriteKeys(ctx)
	return nil
}

func (w *world) teardown() {
	w.rec.Phase(oracle.PhaseTeardown)
	defer w.facilities.Close()
	if err := w.facilities.Release(); err != nil {
		w.problem(err)
	} else if w.backend != nil && w.backend.Full() {
		w.problem(schema.HostDiskFull.Reason("the world's storage is full"))
	}
	if w.load != nil {
		w.load.Close()
	}
	var closing sync.WaitGroup
	defer closing.Wait()
	if w.fabric != nil {
		w.rec.Event(oracle.Event{Type: oracle.EventFabric, Figures: w.fabric.Figures()})
		closing.Go(w.fabric.Close)
	}
	if w.cluster != nil {
		if err := w.cluster.Close(); err != nil {
			w.abort(fmt.Errorf("tearing down: %w", err))
		}
		if err := w.cluster.RefusedWrite(); err != nil {
			// It is recorded whatever else ended the world, since it may be why.
			w.problem(err)
		}
	}
}
