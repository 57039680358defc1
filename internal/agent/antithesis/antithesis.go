// Package antithesis runs the test commands of a template, and lets the services stop the faults for a while.
package antithesis

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/thesis/thesis/internal/agent/antithesis/discover"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/agent/drivers"
	"github.com/thesis/thesis/internal/agent/part"
	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/workload/commands"
	"github.com/thesis/thesis/internal/workload/template"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// workload is the part of a world that runs a template.
type workload struct {
	*drivers.Runner
	plan     schema.World
	rec      *wire.Recorder
	cluster  *cluster.Cluster
	progress progress
	requests requests
	timeline *timeline
}

// New implements part.New.
func New(spec *wire.Spec, hooks *backend.Hooks, rec *wire.Recorder) (part.Part, error) {
	if spec.World.Workload.Type != commands.Antithesis.Name {
		return nil, nil
	}
	runner, err := drivers.NewRunner(spec, rec)
	w := &workload{Runner: runner, plan: spec.World, rec: rec}
	rec.Observe(&w.progress)
	offerStopFaults(hooks)
	return w, err
}

func (w *workload) Attach(ctx context.Context, world part.World) error {
	w.cluster = world.Cluster
	return errors.Join(w.Runner.Attach(ctx, world), w.requests.listen(ctx, world))
}

// AwaitReady also runs the first command, which must end before any fault or other command begins.
func (w *workload) AwaitReady(ctx context.Context) error {
	for !w.progress.isSetUp.Load() {
		if !cluster.Sleep(ctx, 10*time.Millisecond) {
			return schema.SetupIncomplete.Reason("no service said setup_complete, so no test command was run")
		}
	}
	if err := w.Runner.AwaitReady(ctx); err != nil {
		return err
	}
	found, err := w.discover(ctx)
	if err != nil {
		return err
	}
	w.timeline = &timeline{
		Plan: template.Choose(found, w.plan.Workload), random: prng.New(w.plan.Seed, "timeline", 0),
		once: w.once, pace: drivers.Pace,
		grace: func(ctx context.Context) (context.Context, context.CancelFunc) {
			return w.rec.WithTimeout(ctx, w.plan.Timeouts.Window)
		},
	}
	w.rec.Event(oracle.Event{Type: schema.EventTemplate, Message: w.timeline.Template})
	for _, c := range w.timeline.First {
		if w.once(ctx, c) != schema.RunPassed {
			return schema.TemplateUnfinished.Reason("%s did not succeed, so no other test command was run", c).
				Try("read its output in logs/thesis-commands.log; it must end within timeouts.boot")
		}
	}
	return nil
}

// discover records the test commands of the running services, and returns them if they can be run.
func (w *workload) discover(ctx context.Context) (all template.Commands, err error) {
	var ignored template.Commands
	for _, m := range w.cluster.Members {
		if m.Spec.Job {
			continue
		}
		// A service may be between two starts.
		err := cluster.Until(ctx, func() error {
			found, others, err := findIn(m)
			if err == nil {
				all, ignored = append(all, found...), append(ignored, others...)
			}
			return err
		})
		if err != nil {
			return nil, schema.TemplateUnusable.Reason("looking for test commands in %s: %v", m.Spec.Name, err)
		}
	}
	wanted := w.plan.Workload.Template
	if n := len(all.In(wanted)); n > discover.MaxCommands {
		return nil, schema.TemplateUnusable.Reason("the services have %d test commands, and may have %d",
			n, discover.MaxCommands).Try("name one template, or remove some commands")
	}
	if err := all.Check(wanted); err != nil {
		return nil, err
	}
	w.record(schema.EventCommandFound, all.In(wanted))
	w.record(schema.EventCommandIgnored, ignored.In(wanted))
	return all, nil
}

// findIn reads a service's files from outside, since it may have no program that could list them.
func findIn(m *cluster.Member) (found, ignored template.Commands, err error) {
	process := m.Process()
	if process == nil {
		return nil, nil, cluster.ErrDown
	}
	pids, err := process.Pids()
	if len(pids) == 0 {
		return nil, nil, errors.Join(cluster.ErrDown, err)
	}
	return discover.Find(m.Spec.Name, fmt.Sprintf("/proc/%d/root", pids[0]))
}

func (w *workload) record(as oracle.EventType, found template.Commands) {
	for _, c := range found[:min(len(found), discover.MaxCommands)] {
		w.rec.Event(oracle.Event{Type: as, Service: c.Service, Kind: string(c.Kind()), Message: c.Name})
	}
}

func (w *workload) once(ctx context.Context, c template.Command) schema.RunOutcome {
	return w.Once(ctx, string(c.Kind()), schema.Command{
		Name: c.Name, Run: []string{c.Path()}, At: c.Service, Timeout: w.plan.Workload.Timeout,
	})
}

func (w *workload) Run(ctx, stop context.Context) { w.timeline.work(ctx, stop) }

func (w *workload) MayInject() bool { return w.Runner.MayInject() && w.progress.atWork.Load() }

// MayHeal does not wait for traffic that no command is left to cause.
func (w *workload) MayHeal(number int) bool {
	return w.Runner.MayHeal(number) || w.timeline.exhausted.Load()
}

func (w *workload) Finish(ctx context.Context) error {
	// Before the closing commands, which may stop what they like.
	err := w.Runner.Finish(ctx)
	w.timeline.close(ctx)
	return err
}

func (w *workload) Close() {
	w.requests.close()
	w.Runner.Close()
}

// progress is a wire.Observer of how far a world has come.
type progress struct {
	// isSetUp is set by setup_complete, and atWork by the start of a driver or an anytime command.
	isSetUp, atWork atomic.Bool
}

func (*progress) Record(oracle.Record) {}

func (p *progress) Event(e oracle.Event) {
	switch {
	case e.Type == schema.EventSetupComplete:
		p.isSetUp.Store(true)
	case e.Type == schema.EventCommandStart && template.Kind(e.Kind).Works():
		p.atWork.Store(true)
	}
}
