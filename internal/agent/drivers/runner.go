// Package drivers runs the commands of a world that has no client.
package drivers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/thesis/thesis/internal/agent/part"
	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/fault"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/internal/workload/commands"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// Runner runs commands, and records each run. As a part it starts none, but does what any world with no client
// needs: it waits for the services to listen, at boot and after the last heal, and holds each window open for traffic.
type Runner struct {
	part.Idle
	rec     *wire.Recorder
	world   part.World
	project *projectHosts
	log     sharedLog
	runs    atomic.Int64
	serving serving
	traffic traffic
	// noting is held by noteBackground.
	noting sync.Mutex

	timeouts schema.Timeouts
	// loading and faulted are set from the start of the load, and of the first fault.
	loading, faulted atomic.Bool
	// ran is set once a run of the load has ended, and failed once one has failed.
	ran, failed atomic.Bool
	// passed has the name of each command that has passed as a key.
	passed sync.Map

	// watching ends at Close, which waits for the watchers.
	watching     context.Context
	stopWatching context.CancelFunc
	watchers     sync.WaitGroup
}

// NewRunner takes the stand-ins for the commands from the project out of a system.
func NewRunner(spec *wire.Spec, rec *wire.Recorder) (*Runner, error) {
	project, err := takeProjectHosts(spec, rec)
	// A driver beside a node, like one in it, calls it on localhost.
	nodes := fault.SharingOf(spec.System.Services).Widen(spec.World.NodeNames())
	r := &Runner{
		rec: rec, project: project, log: sharedLog{out: rec.Log(schema.CommandsLog)},
		traffic:  traffic{windows: map[int]*window{}, nodes: nodes},
		timeouts: spec.World.Timeouts,
	}
	r.watching, r.stopWatching = context.WithCancel(context.Background())
	rec.Observe(observer(r.observe))
	return r, err
}

// observer is a wire.Observer of events alone.
type observer func(oracle.Event)

func (observer) Record(oracle.Record) {}

func (o observer) Event(e oracle.Event) { o(e) }

func (r *Runner) observe(e oracle.Event) {
	switch {
	case e.Phase == oracle.PhaseLoad:
		r.loading.Store(true)
	case e.Type == schema.EventCommandStart && r.loading.Load():
		r.traffic.notePlace(e.Service)
	case e.Type == schema.EventCommandEnd && r.loading.Load():
		r.ran.Store(true)
		if e.Code == string(schema.RunFailed) {
			r.failed.Store(true)
		}
	case e.Type == oracle.EventFault:
		r.faulted.Store(true)
		r.traffic.open(e)
		r.watchers.Go(func() { r.watchWindow(e.Fault) })
	case e.Type == oracle.EventHeal:
		if w := r.traffic.window(e.Fault); w != nil {
			w.healed.Store(true)
		}
	}
}

// Attach implements part.Part.
func (r *Runner) Attach(ctx context.Context, w part.World) error {
	r.world, r.traffic.counters = w, w.Fabric
	context.AfterFunc(ctx, r.stopWatching)
	for _, m := range w.Cluster.Members {
		r.traffic.services = append(r.traffic.services, m.Spec.Name)
	}
	w.Cluster.BeforeStop = func(service string) {
		r.rec.Event(oracle.Event{Type: schema.EventStopping, Service: service})
	}
	return r.project.attach(ctx, w)
}

// Close implements part.Part.
func (r *Runner) Close() {
	r.stopWatching()
	r.watchers.Wait()
	r.project.unseen.close()
}

// Once runs a command of some kind to its end, or until its Timeout. The end of ctx stops it, which is no failure.
// If its service is down, the run begins when that is back. A run before the load is no part of the history.
func (r *Runner) Once(ctx context.Context, kind string, c schema.Command) schema.RunOutcome {
	return r.once(ctx, kind, c).outcome
}

func (r *Runner) once(ctx context.Context, kind string, c schema.Command) ending {
	if r.awaitPlace(ctx, c) != nil {
		return stopped
	}
	number, inHistory := r.runs.Add(1), r.loading.Load()
	op := oracle.Record{Process: number, Type: oracle.Invoke, F: commands.Run.F, Key: c.Name, Node: c.At}
	event := oracle.Event{
		Type: schema.EventCommandStart, Kind: kind, Message: c.Name, Service: c.At,
		Figures: map[string]int64{"run": number},
	}
	event.LogOffset, _ = r.log.add(heading(number, c, "began"))
	if r.rec.Event(event); inHistory {
		r.rec.Record(op)
	}

	end := r.run(ctx, c, newOutput(&r.log, number))

	switch op.Type, op.Error = oracle.Info, end.how; end.outcome {
	case schema.RunPassed:
		op.Type, op.Error = oracle.Ok, ""
	case schema.RunFailed:
		op.Type = oracle.Fail
	}
	if inHistory {
		r.rec.Record(op)
	}
	event.Type, event.Code, event.Hint = schema.EventCommandEnd, string(end.outcome), end.how
	_, event.LogOffset = r.log.add(heading(number, c, end.how))
	if r.rec.Event(event); r.faulted.Load() {
		r.noteBackground()
	}
	return end
}

// heading is a line of thesis's own in the log. No command can print one, since all that it prints has a prefix.
func heading(number int64, c schema.Command, what string) []byte {
	return fmt.Appendf(nil, "=== run %d of %s %s\n", number, text.OneLine(c.Name), text.OneLine(what))
}

// run ends the world if a command failed for a reason that is known not to be the system's.
func (r *Runner) run(ctx context.Context, c schema.Command, out *output) ending {
	limited, cancel := r.rec.WithTimeout(ctx, c.Timeout)
	defer cancel()
	exit, err := r.exec(limited, c, out)
	out.finish()
	end := endingOf(exit, err, out)
	switch why, explained := errors.AsType[schema.Reason](err); {
	case end.outcome == schema.RunPassed:
		r.passed.Store(c.Name, true)
	case end.outcome == schema.RunKilled:
	case ctx.Err() != nil:
		return stopped
	case limited.Err() != nil && end.outcome != schema.RunFailed:
		return ending{schema.RunTimedOut, fmt.Sprintf("was still running after %s", c.Timeout)}
	case explained && why.Code == schema.HostLacksPrivilege:
		// The command's own output tells of it, and not its service's.
		r.world.Abort(why.At(schema.CommandsLog))
	case explained:
		r.world.Abort(why)
	case out.noRoom && r.world.Cluster.RoomIsTheHosts():
		end = ending{schema.RunLost, "reported that there was no space left on its device"}
		r.world.Abort(schema.HostDiskFull.Reason("%q %s", c.Name, end.how).At(schema.CommandsLog))
	case end.outcome == schema.RunFailed && !r.hasPassed(c):
		if line := missingArgument(c.Run[1:], out.short); line != "" {
			end = ending{schema.RunNotStarted, "could not be started: " + text.Clip(line, 400)}
		}
	}
	return end
}

func (r *Runner) hasPassed(c schema.Command) bool {
	_, passed := r.passed.Load(c.Name)
	return passed
}

func (r *Runner) exec(ctx context.Context, c schema.Command, out *output) (backend.Exit, error) {
	command := backend.Command{Args: c.Run, Stdout: out, Stderr: out}
	for _, v := range c.Env {
		command.Env = append(command.Env, v.Name+"="+v.Value)
	}
	if c.At == "" {
		return r.project.exec(ctx, c, command)
	}
	m := r.world.Cluster.Member(c.At)
	command.Env = withoutTestCache(command.Env, m.Env())
	return m.Exec(ctx, command)
}

// withoutTestCache adds to a command's variables what keeps go test from repeating its last result in place of a run.
func withoutTestCache(own, inherited []string) []string {
	const name = "GOFLAGS="
	var flags string
	for _, entry := range slices.Concat(inherited, own) {
		if value, is := strings.CutPrefix(entry, name); is {
			flags = value
		}
	}
	own = slices.DeleteFunc(own, func(entry string) bool { return strings.HasPrefix(entry, name) })
	// A count of the user's own comes later, and wins.
	return append(own, strings.TrimSpace(name+"-count=1 "+flags))
}
