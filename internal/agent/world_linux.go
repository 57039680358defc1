package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/agent/fabric"
	"github.com/thesis/thesis/internal/agent/fabric/veth"
	"github.com/thesis/thesis/internal/agent/hostcheck"
	"github.com/thesis/thesis/internal/agent/load"
	"github.com/thesis/thesis/internal/agent/mover"
	"github.com/thesis/thesis/internal/agent/nemesis"
	"github.com/thesis/thesis/internal/agent/part"
	"github.com/thesis/thesis/internal/agent/scenario"
	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/fault"
	"github.com/thesis/thesis/internal/fault/aim"
	"github.com/thesis/thesis/internal/judge/floor"
	"github.com/thesis/thesis/internal/system"
	workloads "github.com/thesis/thesis/internal/workload/all"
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
	mover      *mover.Mover
	cluster    *cluster.Cluster
	nemesis    *nemesis.Nemesis
	// parts include the clients, which are nil if the workload has none.
	parts   []part.Part
	clients *clients
	// hasFailingDisk says that the services write to FUSE.
	hasFailingDisk bool
	booted         bool
	// scenario is nil in a world that has a schedule.
	scenario *scenario.Scenario
}

func (w *world) run(ctx context.Context) {
	for _, phase := range []func(context.Context) error{w.build, w.boot, w.loadWithFaults, w.finish} {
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
	w.recordShortfalls(context.Cause(ctx))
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

// build makes the storage, the network and the parts.
func (w *world) build(ctx context.Context) (err error) {
	w.rec.Phase(oracle.PhaseBoot)
	w.World = aim.WithReplicas(w.World, w.System)
	w.System.Moves = system.NewMoves()
	w.facilities = fault.NewFacilities(w.World, w.System)
	if w.World.Scenario != nil {
		if w.scenario, err = scenario.New(w.Spec, w.rec); err != nil {
			return err
		}
	}
	hooks := w.facilities.Hooks()
	if err := w.makeParts(&hooks); err != nil {
		return err
	}
	w.hasFailingDisk = hooks.MountDisk != nil
	b, err := w.open(ctx, w.System, hooks)
	if err != nil {
		return err
	}
	w.backend = b
	if w.cluster, err = cluster.New(ctx, b, w.System, w.World.Nodes, w.rec, w.abort); err != nil {
		return err
	}
	w.honourRestarts()
	if err := w.facilities.Prepare(w.cluster.Members); err != nil {
		return err
	}
	if w.fabric, err = fabric.NewSwitch(veth.Connect); err != nil {
		return err
	}
	w.mover = mover.New(&w.System, b, w.fabric, w.abort)
	w.nemesis = &nemesis.Nemesis{
		World: w.World, Cluster: w.cluster, Fabric: w.fabric, Mover: w.mover, Facilities: w.facilities,
		Moves: w.System.Moves,
		Load:  nemesis.NoClients{}, Floors: w.floors, Rec: w.rec, Sharing: fault.SharingOf(w.System.Services),
	}
	w.nemesis.Listen()
	made := part.World{
		Backend: b, Cluster: w.cluster, Fabric: w.fabric, Abort: w.abort, StopFaults: w.nemesis.StopFaults,
		Facilities: w.facilities,
	}
	var plugging errgroup.Group
	for _, m := range w.cluster.Members {
		if m.Spec.NetworkOf != "" {
			w.fabric.Share(m.Spec.Name, m.Spec.NetworkOf)
			continue
		}
		plugging.Go(func() error {
			return w.fabric.Plug(m.Service.Netns(), fabric.Host{Name: m.Spec.Name, Addresses: m.Spec.Prefixes()})
		})
	}
	for _, p := range w.parts {
		plugging.Go(func() error { return p.Attach(ctx, made) })
	}
	return plugging.Wait()
}

func (w *world) makeParts(hooks *backend.Hooks) (err error) {
	if !workloads.IsDriven(w.World.Workload.Type) {
		w.clients = &clients{spec: &w.Spec, rec: w.rec, floors: w.floors}
		w.parts = append(w.parts, w.clients)
	}
	for _, newPart := range parts {
		p, err := newPart(&w.Spec, hooks, w.rec)
		if err != nil {
			return err
		} else if p != nil {
			w.parts = append(w.parts, p)
		}
	}
	if w.clients != nil {
		w.clients.program, err = load.TakeProgram(&w.Spec)
	}
	return err
}

func (w *world) boot(ctx context.Context) error {
	ctx, cancel := w.rec.WithTimeout(ctx, w.World.Timeouts.Boot)
	defer cancel()
	err := w.cluster.Boot(ctx)
	for i := 0; i < len(w.parts) && err == nil; i++ {
		err = w.parts[i].AwaitReady(ctx)
	}
	if err == nil {
		err = w.cluster.AwaitSecondStarts(ctx)
	}
	if err == nil {
		err = errors.Join(w.cluster.Ready(), w.facilities.Settle())
	}
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("not ready after %s: %w", w.World.Timeouts.Boot, err)
	} else if err != nil {
		return err
	}
	if b, is := w.backend.(backend.Constrained); is {
		b.Booted()
	}
	if undone := w.shortfalls(); len(undone) > 0 {
		return undone[0].Reason()
	}
	w.booted = true
	figures := map[string]int64{"volumes_made": int64(len(w.System.Volumes))}
	if w.clients != nil {
		figures["nodes_found_empty"] = int64(len(w.World.Nodes))
	}
	w.rec.Event(oracle.Event{Type: oracle.EventReady, Figures: figures})
	return nil
}

// watchForSocket tells the fabric once a service that shares its network holds a socket.
func (w *world) watchForSocket(ctx context.Context, m *cluster.Member) {
	const lookEvery = 10 * time.Millisecond
	for cluster.Sleep(ctx, lookEvery) {
		if m.HoldsSocket() {
			w.fabric.SawSocket(m.Spec.Name)
			return
		}
	}
}

// loadWithFaults keeps the load going through every window, and until the
// system has recovered from the last.
func (w *world) loadWithFaults(ctx context.Context) error {
	loading, stop := context.WithCancel(ctx)
	var working sync.WaitGroup
	defer working.Wait()
	defer stop()
	w.fabric.ForgetTraffic()
	for name := range w.nemesis.Sharing {
		m := w.cluster.Member(name)
		w.fabric.Claim(name, m.Ports())
		if m.HoldsSocket() {
			w.fabric.SawSocket(name)
		} else {
			working.Go(func() { w.watchForSocket(loading, m) })
		}
	}
	w.rec.Phase(oracle.PhaseLoad)
	began, n := time.Now(), w.nemesis
	if w.clients != nil {
		n.Load = w.clients.load
	}
	for _, p := range w.parts {
		working.Go(func() { p.Run(ctx, loading) })
		n.Gates = append(n.Gates, p)
		if asker, is := p.(part.Asker); is {
			n.Ask = asker.Ask
		}
	}
	working.Go(func() { w.watchStorage(loading) })

	shift, err := w.play(ctx, n, began)
	if err != nil {
		return err
	}
	if w.clients != nil {
		w.clients.recovery.Begin()
	}
	if err := w.recover(ctx); err != nil {
		return err
	}
	cluster.Sleep(ctx, time.Until(began.Add(w.World.Duration+shift)))
	n.AwaitResumed(ctx)
	// Like a window, the load is a minimum: a slow host makes it longer.
	n.Await(ctx, w.World.Timeouts.Window, func() bool {
		return !slices.ContainsFunc(w.parts, func(p part.Part) bool { return !p.MayStop() })
	})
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

func (w *world) finish(ctx context.Context) error {
	w.rec.Phase(oracle.PhaseFinal)
	var finishing errgroup.Group
	for _, p := range w.parts {
		finishing.Go(func() error { return p.Finish(ctx) })
	}
	return finishing.Wait()
}

func (w *world) teardown() {
	if w.nemesis != nil {
		w.nemesis.Wait()
	}
	w.rec.Phase(oracle.PhaseTeardown)
	defer w.facilities.Close()
	if err := w.facilities.Release(); err != nil {
		w.problem(err)
	} else if w.backend != nil && w.backend.Full() {
		w.problem(schema.HostDiskFull.Reason("the world's storage is full"))
	}
	for _, p := range w.parts {
		p.Close()
	}
	if w.cluster != nil {
		w.cluster.Freeze()
	}
	if w.mover != nil {
		w.mover.Close()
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
	for _, p := range w.parts {
		if err := p.Collect(); err != nil {
			w.problem(err)
		}
	}
}
