package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// Member is one service of a cluster.
type Member struct {
	// Spec is the service as it booted: see Current.
	Spec system.Service
	// Service is replaced by an upgrade, so once faults have begun only the one that keeps the member down may use it.
	Service backend.Service

	// port is where clients reach a node, and 0 for any other service.
	port            int
	cluster         *Cluster
	started, booted chan struct{}
	finished        atomic.Bool
	crashedInStop   atomic.Bool
	upgraded        atomic.Pointer[upgraded]
	tail            *tail
	// startedOn is set before its first start, and passed before it counts as healthy.
	startedOn, passed EarlyPass
	// listened is set by NoteListening.
	listened atomic.Pointer[activity]
	// failedOnce is set by a failure that may have come of startedOn, and startsAgain from then until the next start.
	failedOnce, startsAgain atomic.Bool

	mu      sync.Mutex
	running *instance
	// latest is the last to be started, whether or not it still runs.
	latest  *instance
	excuses []*Excuse
	// down is the last instance, from an exit that was excused or left to the restart policy, until the member is
	// started again or a fault takes it over.
	down     *instance
	restarts restarts
	// state is filled in while it boots.
	state State
}

// instance is a member's program from one start to its exit.
type instance struct {
	process backend.Process
	began   time.Time
	// sent is the signal by which a fault is ending it, if any.
	sent syscall.Signal
	// stoppedBy is the kind of fault that asked it to stop.
	stoppedBy string
	// forced is set once that signal was not enough, and SIGKILL follows.
	forced bool
	ended  chan struct{}
	exit   oracle.Exit
	// excuses are those that covered its exit.
	excuses []*Excuse
	// panicked is the panic that it logged, if any, and crash says why its exit was one.
	panicked string
	crash    *schema.Reason
	// hooking is set while its post_start hooks run, after the boot.
	hooking atomic.Bool
}

func (in *instance) askedToStop() bool { return in.sent != 0 && in.sent != syscall.SIGKILL }

// CrashedInStop reports whether the member crashed once a fault had asked it to stop.
func (m *Member) CrashedInStop() bool { return m.crashedInStop.Load() }

// Process returns the running process, or nil.
func (m *Member) Process() backend.Process {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.running == nil {
		return nil
	}
	return m.running.process
}

func (m *Member) abort(why schema.Reason) { m.cluster.abort(why.At(m.Spec.Name)) }

// Start starts a member that is not running, as `docker compose start` does: its restart policy begins anew, and its
// post_start hooks run. During the boot it waits for those.
func (m *Member) Start(ctx context.Context) error {
	booting, hasHooks := !m.cluster.ready.Load(), len(m.Spec.Lifecycle.PostStart) > 0
	m.mu.Lock()
	in, err := m.launch(ctx)
	if err == nil {
		m.restarts.used, m.restarts.delay = 0, 0
		in.hooking.Store(hasHooks && !booting)
	}
	m.mu.Unlock()
	switch {
	case err != nil || !hasHooks:
		return err
	case booting:
		return m.bootHooks(ctx)
	}
	m.cluster.waiters.Go(func() { m.rerunHooks(context.WithoutCancel(ctx), in) })
	return nil
}

// launch starts the member's program. It needs the member's lock.
func (m *Member) launch(ctx context.Context) (*instance, error) {
	if m.running != nil || m.cluster.closing.Load() {
		return nil, fmt.Errorf("%s cannot be started now", m.Spec.Name)
	}
	m.expireEnded()
	started := oracle.Event{Type: oracle.EventStart, Service: m.Spec.Name}
	if u := m.upgraded.Load(); u != nil {
		started.Message = u.version
	}
	m.cluster.rec.Event(started)
	if m.mayExit() {
		m.tail.watch(newPanicWatch(m.restarts.panics))
	}
	process, err := m.Service.Start(ctx)
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", m.Spec.Name, err)
	}
	in := &instance{process: process, began: time.Now(), ended: make(chan struct{})}
	m.running, m.latest, m.down = in, in, nil
	m.cluster.waiters.Go(func() { m.watch(context.WithoutCancel(ctx), in) })
	if m.cluster.ready.Load() {
		m.watchServer(in)
	}
	return in, nil
}

// Stop ends a member on behalf of a fault, and returns its exit once it is reaped. One that is down through another
// fault's doing, or waits for its restart policy, is left for this fault to start.
func (m *Member) Stop(ctx context.Context, sig syscall.Signal) (oracle.Exit, error) {
	in, _, err := m.claim("", sig)
	if err != nil {
		return oracle.Exit{}, err
	}
	return m.end(ctx, in, sig)
}

// claim hands the member to a fault that is about to send it a signal, and says whether it is running.
func (m *Member) claim(kind string, sig syscall.Signal) (in *instance, running bool, err error) {
	if tell := m.cluster.BeforeStop; tell != nil {
		tell(m.Spec.Name)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if in = cmp.Or(m.running, m.down); in == nil {
		return nil, false, fmt.Errorf("%s is not running", m.Spec.Name)
	}
	m.down, in.sent, in.stoppedBy = nil, sig, kind
	if waits := m.restarts.waits; len(waits) > 0 && waits[len(waits)-1].until.After(time.Now()) {
		waits[len(waits)-1].until = time.Now()
	}
	return in, in == m.running, nil
}

// Shutdown is Stop, after the member's pre_stop hooks, and followed by SIGKILL if the member outlasts its grace.
func (m *Member) Shutdown(
	ctx context.Context, kind string, sig syscall.Signal, grace time.Duration,
) (oracle.Exit, error) {
	in, running, err := m.claim(kind, sig)
	if err == nil && running {
		err = m.stopHooks(ctx, in)
	}
	if err != nil {
		return oracle.Exit{}, err
	}
	graceful, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	exit, err := m.end(graceful, in, sig)
	if ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded) {
		return exit, err
	}
	m.mu.Lock()
	in.forced = true
	m.mu.Unlock()
	return m.end(ctx, in, syscall.SIGKILL)
}

func (m *Member) end(ctx context.Context, in *instance, sig syscall.Signal) (oracle.Exit, error) {
	if err := in.process.Signal(ctx, sig); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return oracle.Exit{}, fmt.Errorf("signalling %s: %w", m.Spec.Name, err)
	}
	select {
	case <-in.ended:
		exit := in.exit
		if exit.Cause == schema.CauseRestart {
			// It is the fault that now keeps it down.
			exit.Cause = oracle.CauseFault
		}
		return exit, nil
	case <-ctx.Done():
		return oracle.Exit{}, fmt.Errorf("%s did not exit: %w", m.Spec.Name, ctx.Err())
	}
}

func (m *Member) watch(ctx context.Context, in *instance) {
	c, name := m.cluster, m.Spec.Name
	exit, err := in.process.Wait()
	panicked := m.tail.endWatch(exit.Status)
	m.mu.Lock()
	in.panicked = panicked
	in.exit = oracle.Exit{Status: exit.Status, Signal: signalName(exit.Signal), Cause: m.blame(in, exit)}
	in.exit.Excused = len(in.excuses) > 0
	m.running = nil
	var delay time.Duration
	early := m.failedEarly(in, exit)
	if cause := in.exit.Cause; early {
		m.startsAgain.Store(true)
		m.failedOnce.Store(true)
	} else if cause == schema.CauseRestart || cause == oracle.CauseBoot && m.wouldRestart(exit) {
		delay = m.planRestart(in)
	}
	exhausted := m.outOfAttempts()
	m.mu.Unlock()
	defer close(in.ended)
	if c.closing.Load() && (err != nil || exit.Signal == syscall.SIGKILL) {
		return
	}
	if err != nil {
		m.abort(schema.ReasonOf(fmt.Errorf("watching %s: %w", name, err), schema.HostError))
		return
	}
	c.rec.Event(oracle.Event{Type: oracle.EventExit, Service: name, Exit: &in.exit})
	how := name + " " + Describe(exit)
	switch cause := in.exit.Cause; {
	case early:
		c.waiters.Go(func() { m.startAgain(in, how) })
	case len(in.excuses) > 0:
		c.waiters.Go(func() { m.restartOrAbort(ctx) })
	case cause == oracle.CauseJob && !m.Spec.Job:
		m.abort(*in.crash)
	case cause == oracle.CauseJob:
		m.finished.Store(true)
	case cause == schema.CauseRestart:
		m.recordRestartDue(delay)
		c.waiters.Go(func() { m.restartAfter(ctx, in, delay) })
	case cause == oracle.CauseBoot && delay > 0:
		m.noteRestart(how, time.Since(in.began))
		c.waiters.Go(func() { m.restartAfter(ctx, in, delay) })
	case cause == oracle.CauseBoot && m.mayFail():
		m.passOver(how)
	case cause == oracle.CauseBoot && exhausted:
		m.abort(schema.WorldNotReady.Reason("%s during boot, and its restart policy had used up its %s",
			how, text.Plural(m.Spec.Lifecycle.Attempts, "attempt")))
	case cause == oracle.CauseBoot && m.mayBeJob(exit):
		m.abort(schema.WorldNotReady.Reason("%s during boot", how).Try(jobHint))
	case cause == oracle.CauseBoot:
		m.abort(schema.WorldNotReady.Reason("%s during boot", how))
	case cause == oracle.CauseHost && in.crash != nil:
		m.abort(*in.crash)
	case cause == oracle.CauseHost && exit.Signal == syscall.SIGKILL:
		m.abort(schema.NodeKilled.Reason("%s, which no fault sent", how))
	case cause == oracle.CauseHost && !c.backend.Full():
		m.abort(schema.HostDiskFull.Reason("%s, and %v", how, c.RefusedWrite()))
	case cause == oracle.CauseHost:
		m.abort(schema.HostDiskFull.Reason("%s while the world's storage was full", how))
	case cause == oracle.CauseSelf, cause == oracle.CauseFault && in.crash != nil:
		m.abort(*in.crash)
	}
}

// blame says who is answerable for an exit. A SIGKILL explains only an exit by
// SIGKILL, so a crash just before a planned kill is still a crash. Nor does
// a request to stop explain an exit by another signal. It needs the member's lock.
func (m *Member) blame(in *instance, exit backend.Exit) oracle.ExitCause {
	killed, passedOn := exit.Signal == syscall.SIGKILL, exit.Status == 128+int(in.sent)
	switch {
	case in.sent != 0 && exit.Signal == in.sent, killed && in.forced, in.askedToStop() && (passedOn || !crashed(exit)):
		return oracle.CauseFault
	case m.Spec.Job && exit == backend.Exit{}:
		return oracle.CauseJob
	case killed || m.cluster.backend.Full() || m.cluster.RefusedWrite() != nil:
		return oracle.CauseHost
	case !m.cluster.ready.Load():
		return oracle.CauseBoot
	case m.excused(in, exit):
		return oracle.CauseFault
	case m.exitedAgain(exit) != nil:
		in.crash = m.exitedAgain(exit)
		return oracle.CauseFault
	}
	if in.crash = m.unexecuted(exit); in.crash != nil {
		return oracle.CauseHost
	}
	switch in.crash = m.crash(in, exit); {
	case in.crash == nil:
		return schema.CauseRestart
	case m.mayBeJob(exit) && !m.wouldRestart(exit):
		in.crash = new(m.finishedEarly())
		return oracle.CauseJob
	}
	return oracle.CauseSelf
}

const jobHint = "if it is meant to end, give it `x-thesis: {job: true}`; otherwise read its log"

// mayBeJob reports whether an exit is what a job that lacks its mark would show.
func (m *Member) mayBeJob(exit backend.Exit) bool { return m.port == 0 && exit == backend.Exit{} }

// crashed reports a death by a signal, also one that a shell or an init passes on as 128 plus its number.
func crashed(exit backend.Exit) bool {
	crashes := []syscall.Signal{
		syscall.SIGILL, syscall.SIGTRAP, syscall.SIGABRT, syscall.SIGBUS, syscall.SIGFPE, syscall.SIGSEGV,
	}
	return exit.Signal != 0 || slices.Contains(crashes, syscall.Signal(exit.Status-128))
}

var signalNames = map[syscall.Signal]string{
	syscall.SIGABRT: "SIGABRT", syscall.SIGBUS: "SIGBUS", syscall.SIGFPE: "SIGFPE", syscall.SIGHUP: "SIGHUP",
	syscall.SIGILL: "SIGILL", syscall.SIGINT: "SIGINT", syscall.SIGKILL: "SIGKILL", syscall.SIGPIPE: "SIGPIPE",
	syscall.SIGQUIT: "SIGQUIT", syscall.SIGSEGV: "SIGSEGV", syscall.SIGTERM: "SIGTERM", syscall.SIGTRAP: "SIGTRAP",
}

func signalName(sig syscall.Signal) string {
	if name, ok := signalNames[sig]; ok || sig == 0 {
		return name
	}
	return fmt.Sprintf("signal %d", int(sig))
}
