// Package try runs one command against a fault on each service in turn, in a folder that needs only a Compose file.
package try

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/thesis/thesis/internal/fault"
	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/project/compose"
	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/internal/run/plan"
	"github.com/thesis/thesis/internal/shard"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/internal/text/suggest"
	"github.com/thesis/thesis/pkg/schema"
)

const (
	// DefaultLength is how long a fault lasts. It is no whole number of seconds, as clients' timeouts are, so that
	// the outcome does not hang on a race between the two.
	DefaultLength = 2500 * time.Millisecond
	// DefaultBudget leaves time for a slow command on many services.
	DefaultBudget = time.Hour
)

// Options say what to try.
type Options struct {
	Command []string
	// Image is where the command runs, as a driver's does.
	Image string
	// Compose and LeaveOut are as in thesis.yaml.
	Compose, LeaveOut []string
	// Services are those to put faults on, or none for all that are no jobs.
	Services []string
	// Length is that of each fault. Timeout bounds each run of the command, and is 0 for the default.
	Length, Timeout time.Duration
}

// Tried is a run of thesis try.
type Tried struct {
	Ended shard.Ended `json:"-"`
	schema.RunVerdict
	Command []string `json:"command"`
	// Jobs are the services that were taken for jobs, and that a gate needs marked as such.
	Jobs []string `json:"jobs,omitempty"`
	// Calm is the first world, which has no fault. Unless the command survived it, no other was run.
	Calm   Trial   `json:"calm"`
	Trials []Trial `json:"trials"`
	// Gate is the text of a thesis.yaml, and is absent unless the command survived Calm.
	Gate string `json:"gate,omitempty"`
}

// Run runs the world with no fault and then, if the command survives that, one for each service and fault.
func Run(ctx context.Context, runner shard.Runner, o Options) (Tried, error) {
	test, services, err := prepare(ctx, runner, o)
	if err != nil {
		return Tried{}, withoutPlace(err)
	}
	t := Tried{Command: o.Command, Jobs: runner.Jobs, Trials: trialsOf(services, fault.SharingOf(test.System.Services))}
	seen, observe := &timelines{worlds: map[string]timeline{}}, runner.Observe
	runner.Observe = func(s shard.Scope) run.Observer { seen.Observer = observe(s); return seen }
	runner.Budget = cmp.Or(runner.Budget, DefaultBudget)
	calm, err := test.Planner.World(runner.Seed, 1)
	if err != nil {
		return t, withoutPlace(err)
	}
	calm.Duration, calm.Workload.Survey = calmLoad, true
	calm.Timeouts.Window += calm.Workload.Drivers[0].Timeout
	r, err := runner.Start(ctx, test, "try", 1+len(t.Trials))
	if err != nil {
		return t, withoutPlace(err)
	}

	r.PlayAll(ctx, []schema.World{calm})
	use := seen.of(schema.WorldDir(1))
	if jobs := use.unmarkedJobs(test.System); len(jobs) > 0 && ctx.Err() == nil {
		// A run has one system, so this one ends here.
		shard.End(r)
		runner.Observe, runner.Jobs = observe, slices.Concat(runner.Jobs, jobs)
		return Run(ctx, runner, o)
	}
	if use.result.Verdict == schema.Pass {
		worlds, err := t.plan(test, runner.Seed, o, use)
		if err != nil {
			r.Add(schema.ReasonOf(err, schema.InternalError))
		}
		r.PlayAll(ctx, worlds)
	}
	t.Ended = shard.End(r)
	t.RunVerdict = t.Ended.RunVerdict
	t.conclude(seen)
	if t.Calm.Outcome == Survived && ctx.Err() == nil {
		t.Gate = t.gateFor(test, o, use).String()
	}
	return t, nil
}

// prepare makes every refusal that needs no world, and lists the services to try.
func prepare(ctx context.Context, runner shard.Runner, o Options) (*run.Test, []string, error) {
	if slices.ContainsFunc(slices.Concat(o.Command, o.Compose), func(s string) bool { return !utf8.ValidString(s) }) {
		return nil, nil, schema.ConfigInvalid.Reason("the command line is not UTF-8, so no thesis.yaml could hold it").
			Try("put the command in a script")
	}
	p, err := project.Parse(runner.Dir, placeName, gate{Options: o, profile: profileName}.String())
	if err != nil && len(o.Command) == 1 && strings.Contains(o.Command[0], " ") {
		return nil, nil, schema.ReasonOf(err, schema.ConfigInvalid).
			Try("leave out the quotes, or ask for a shell: thesis try -- sh -c %s", text.ShellWord(o.Command[0]))
	} else if err != nil {
		return nil, nil, err
	}
	if len(o.Compose) == 0 && compose.Find(p.Dir) == nil {
		return nil, nil, schema.ConfigInvalid.Reason("there is no compose.yaml or docker-compose.yml in %s", p.Dir).
			Try("name the folder that has one with -C, or the file with -f")
	}
	runner.Ungated, runner.Profile = p, profileName
	test, err := runner.Prepare(ctx)
	if err != nil {
		return nil, nil, err
	}
	first, err := test.Planner.World(0, 1)
	services, replicas := first.NodeNames(), test.System.Replicas()
	var asked []string
	for _, name := range o.Services {
		if replicas[name] == nil {
			asked = append(asked, name)
		}
		asked = append(asked, replicas[name]...)
	}
	for _, name := range asked {
		if !slices.Contains(services, name) {
			return nil, nil, schema.ConfigInvalid.
				Reason("--service: no running service is called %q%s", name, suggest.For(name, services)).
				Try("name one that is no job: replicas are NAME-1, NAME-2 and so on")
		}
	}
	if len(o.Services) > 0 {
		services = slices.DeleteFunc(services, func(name string) bool { return !slices.Contains(asked, name) })
	}
	return test, services, err
}

// plan gives each trial its window and its world, which is numbered from 2.
func (t *Tried) plan(test *run.Test, seed int64, o Options, use timeline) (worlds []schema.World, err error) {
	for i := range t.Trials {
		trial := &t.Trials[i]
		start, used := use.faultStart(trial.Service)
		if trial.start, trial.length = start, o.Length; !used {
			trial.length = min(o.Length, unusedLength)
		}
		f, err := plan.ParseFault(trial.spelled(0), placeName)
		if err != nil {
			return nil, err
		}
		w, err := test.Planner.World(seed, i+2)
		if err != nil {
			return nil, err
		}
		if w.Faults, err = test.Planner.Resolve([]plan.Fault{f}, w.Seed); err != nil {
			return nil, err
		}
		w.Duration, w.Timeouts.Window = f.End, leastHold
		if used {
			w.Duration, w.Timeouts.Window = f.End+time.Second, use.hold()+o.Length
			w.Workload.Exposure = max(o.Length-2*lead, o.Length/2)
		}
		if o.Timeout == 0 {
			w.Workload.Drivers = slices.Clone(w.Workload.Drivers)
			w.Workload.Drivers[0].Timeout = use.patience() + o.Length
		}
		worlds = append(worlds, w)
	}
	return worlds, nil
}

const (
	// profileName keeps these runs apart from those of a thesis.yaml's default profile.
	profileName = "try"
	// placeName stands for the name of the thesis.yaml that exists only in memory.
	placeName = "thesis try"
)

var place = regexp.MustCompile(`^` + placeName + `:\d+: `)

// withoutPlace takes from a refusal the line of a file that the user never saw.
func withoutPlace(err error) error {
	why := schema.ReasonOf(err, schema.HostError)
	why.Message = place.ReplaceAllString(why.Message, "")
	return why
}
