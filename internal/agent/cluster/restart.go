package cluster

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/oracle/health"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// Docker waits firstDelay before it starts a container again, and twice as long each time, up to longestDelay. It
// takes a start that lasted for soundLife to have succeeded, and then begins anew.
const firstDelay, longestDelay, soundLife = 100 * time.Millisecond, time.Minute, 10 * time.Second

// restarts is the state of a member's restart policy. The member's lock guards it, but for faultedAt and healedAt.
type restarts struct {
	// node marks a service under test, whose exit is a crash unless it is marked may_exit.
	node   bool
	panics health.PanicOptions
	// faultedAt is when the latest fault began, and healedAt when the latest was healed. Each is nil before the first.
	faultedAt, healedAt atomic.Pointer[time.Time]
	recovered           bool

	// used counts the policy's starts, and delay is the wait before the last, since thesis itself started the member.
	used  int
	delay time.Duration
	// waits are the delays that followed its exits under load.
	waits []wait
	// lasted is the longest that it has run under a fault, or after one, before such an exit.
	lasted time.Duration
}

type wait struct{ from, until time.Time }

// HonourRestarts lets restart policies answer for exits, from the first fault until Recovered. It is called before
// the boot, with the services that count as nodes and the options by which the world's oracle reads logs.
func (c *Cluster) HonourRestarts(nodes []string, panics health.PanicOptions) {
	for _, m := range c.Members {
		m.restarts.node, m.restarts.panics = slices.Contains(nodes, m.Spec.Name), panics
	}
	c.rec.Observe(faultWatch{c})
}

// faultWatch notes when faults begin and end. The first may act on a service before its own event, but not before
// calm-end.
type faultWatch struct{ *Cluster }

func (faultWatch) Record(oracle.Record) {}

func (w faultWatch) Event(e oracle.Event) {
	for _, m := range w.Members {
		if e.Type == oracle.EventFault || e.Type == oracle.EventCalmEnd && e.Service == m.Spec.Name {
			m.restarts.faultedAt.Store(new(time.Now()))
		} else if e.Type == oracle.EventHeal {
			m.restarts.healedAt.Store(new(time.Now()))
		}
	}
}

// mayExit reports whether there is any exit under load for which the member's policy would answer.
func (m *Member) mayExit() bool {
	return m.Spec.Restart && !m.Spec.Job && (!m.restarts.node || m.Spec.Lifecycle.MayExit)
}

// wouldRestart reports whether Docker would start the member again after an exit. It needs the member's lock.
func (m *Member) wouldRestart(exit backend.Exit) bool {
	return m.Spec.Restart && !m.outOfAttempts() && (exit != backend.Exit{} || !m.Spec.Lifecycle.OnFailure)
}

func (m *Member) outOfAttempts() bool {
	most := m.Spec.Lifecycle.Attempts
	return most > 0 && m.restarts.used >= most
}

// crash returns why an exit under load is a crash, or nil if the policy answers for it. It needs the member's lock.
func (m *Member) crash(in *instance, exit backend.Exit) *schema.Reason {
	name, life := m.Spec.Name, m.Spec.Lifecycle
	why := schema.NodeExited.Reason("%s %s", name, Describe(exit))
	early, late := m.restarts.faultedAt.Load() == nil, m.restarts.recovered
	switch healed := m.restarts.healedAt.Load(); {
	case in.askedToStop():
		why.Fault = in.stoppedBy
		why.Message += " while " + why.Fault + " was stopping it with " + signalName(in.sent)
		why = why.Try("read its log, and mend how it shuts down")
		m.crashedInStop.Store(true)
	case signalled(exit) && m.Spec.Restart:
		why = why.Try("read its log: a restart policy answers for no end by a signal, nor for a status of 128 plus one")
	case signalled(exit), (early || late) && !m.mayExit():
	case early:
		why = why.Try("read its log: no fault had begun, and a restart policy answers only for an exit under one")
	case late:
		when := "after the faults"
		if healed != nil {
			when = time.Since(*healed).Round(time.Millisecond).String() + " after the last heal"
		}
		why = why.Try("read its log: it exited %s, when the system had recovered, and a restart policy answers only "+
			"for an exit before that. If %s polls slowly, a longer fault lets it notice in time; if it was still "+
			"suffering from a fault, give it a healthcheck that says so", when, name)
	case in.panicked != "":
		why = why.Try("mend the panic in its log, for which no restart policy answers: %s. If that is how %s is "+
			"meant to end, catch the error and exit, or give no-panic-log an ignore option for that line",
			text.Clip(in.panicked, 200), name)
	case m.restarts.node && !m.Spec.Restart:
		why = why.Try("read its log; if this node is meant to exit under a fault, give it a restart policy and " +
			"`x-thesis: {may_exit: true}`")
	case m.restarts.node && !life.MayExit:
		why = why.Try("read its log; if this node is meant to exit under a fault and be started again, give it " +
			"`x-thesis: {may_exit: true}`")
	case !m.Spec.Restart:
		why = why.Try("read its log; if %s is meant to exit under a fault, give it a restart policy, "+
			"such as `restart: on-failure`", name)
	case m.outOfAttempts():
		why = why.Try("read its log; its restart policy had used up its %s, so Docker would have left it down",
			text.Plural(life.Attempts, "attempt"))
	case !m.wouldRestart(exit):
		why = why.Try("read its log; on-failure does not start a service again after status 0, as always does")
	default:
		return nil
	}
	return &why
}

// finishedEarly tells of status 0 from a service that no client uses, that is no job, and that Docker would leave down.
// It needs the member's lock.
func (m *Member) finishedEarly() schema.Reason {
	how := m.Spec.Name + " " + Describe(backend.Exit{})
	why := schema.NodeExited.Reason("%s during a fault", how)
	switch version, _ := m.Version(); {
	case version != system.BaseVersion:
		return schema.NodeExited.Reason("%s, as the version %s", how, version).
			Try("read its log, and see that the version's command stays in the foreground")
	case m.restarts.faultedAt.Load() == nil || m.restarts.recovered:
		return schema.NodeExited.Reason("%s, as a job would", how).Try(jobHint)
	case m.Spec.Restart:
		return why.Try("its restart policy does not start it again after status 0: have it exit with another status " +
			"when it gives up, or give it `restart: always`")
	}
	return why.Try("it has no restart policy: if the fault made it give up, give it `restart: always`; " + jobHint)
}

// signalled reports a death by any signal, also one that a shell passes on as 128 plus its number.
func signalled(exit backend.Exit) bool {
	return exit.Signal != 0 || exit.Status > 128 && exit.Status <= 128+64
}

// planRestart uses one of the policy's attempts, and returns the delay before it. It needs the member's lock.
func (m *Member) planRestart(in *instance) time.Duration {
	r, now := &m.restarts, time.Now()
	// A boot in which the attempts do not count need not wait: nothing is judged by it.
	if now.Sub(in.began) >= soundLife || in.exit.Cause == oracle.CauseBoot && m.Spec.Lifecycle.Attempts == 0 {
		r.delay = 0
	}
	r.used, r.delay = r.used+1, min(cmp.Or(2*r.delay, firstDelay), longestDelay)
	if in.exit.Cause == schema.CauseRestart {
		r.waits = append(r.waits, wait{now, now.Add(r.delay)})
		r.lasted = max(r.lasted, min(now.Sub(in.began), now.Sub(*r.faultedAt.Load())))
	}
	if in.sent == 0 {
		m.down = in
	}
	return r.delay
}

// restartAfter starts the member again, unless a fault takes it over first. Like Docker, it runs no hook.
func (m *Member) restartAfter(ctx context.Context, in *instance, delay time.Duration) {
	// The teardown does not wait for a delay.
	for due := time.Now().Add(delay); time.Now().Before(due) && !m.cluster.closing.Load(); {
		time.Sleep(min(pollEvery, time.Until(due)))
	}
	var err error
	m.mu.Lock()
	if m.down == in {
		_, err = m.launch(ctx)
	}
	m.mu.Unlock()
	if err != nil && !m.cluster.closing.Load() {
		code := schema.WorldNotRecovered
		if !m.cluster.ready.Load() {
			code = schema.WorldNotReady
		}
		m.abort(schema.ReasonOf(err, code))
	}
}

func (m *Member) recordRestartDue(delay time.Duration) {
	e := oracle.Event{
		Type: schema.EventRestartDue, Service: m.Spec.Name, Figures: map[string]int64{"delay": int64(delay)},
	}
	if m.restarts.node {
		e.Code = "may_exit"
	}
	m.cluster.rec.Event(e)
}
