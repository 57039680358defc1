package shard

import (
	"cmp"
	"context"
	"time"

	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/pkg/schema"
)

// Runner holds the settings of a command that runs worlds, and begins its runs.
type Runner struct {
	run.Request
	Seed     int64
	Parallel int
	// Budget is 0 for the profile's.
	Budget time.Duration
	Part   Part
	// Pins has, by service, the NAME@DIGEST that a pod's client found its image to be.
	Pins map[string]string
	// Observe returns the observer of a run that is about to begin.
	Observe func(Scope) run.Observer
	// Note is told what happens outside a run, perhaps from several goroutines.
	Note func(string)
}

// Scope says what a run covers.
type Scope struct {
	Profile string `json:"profile"`
	Seed    int64  `json:"seed"`
	Backend string `json:"backend"`
	// WhyBackend is given if it stands in for one that cannot be used.
	WhyBackend string `json:"why_backend,omitempty"`
	// Notes say what was chosen for the user, and where a world differs from Docker.
	Notes []string `json:"notes,omitempty"`
	// Services says how each is run.
	Services []run.Service `json:"services,omitempty"`
	// Total counts the worlds of all its shards. It is 0 if that is not known.
	Total int `json:"-"`
	// Shard is nil for a whole run.
	Shard *schema.Shard `json:"-"`
}

// Scope describes a run of some worlds of a test.
func (r Runner) Scope(test *run.Test, worlds int) Scope {
	return Scope{
		Profile: test.Profile.Name, Seed: r.Seed, Backend: test.Backend, WhyBackend: test.WhyBackend,
		Notes: test.Notes, Services: test.Services, Total: worlds, Shard: r.Part.of(worlds),
	}
}

// BudgetOf returns the time that a run of a test has.
func (r Runner) BudgetOf(test *run.Test) time.Duration {
	return cmp.Or(r.Budget, test.Profile.Budget.D())
}

// Prepare is run.Prepare, but leaves to the pods of a cluster what only they can
// check. It also refuses a profile whose load would not fit in a history.
func (r Runner) Prepare(ctx context.Context) (*run.Test, error) {
	prepare := run.Prepare
	if r.Elsewhere {
		prepare = run.Configure
	}
	test, err := prepare(ctx, r.Request)
	if err != nil {
		return test, err
	}
	test.System = test.System.WithPins(r.Pins)
	for _, warning := range test.Profile.Warnings {
		r.Note("warning: " + warning)
	}
	return test, checkHistory(test)
}

// Start begins the runner's part of a run of some worlds, or 0 if their number is not known.
func (r Runner) Start(ctx context.Context, test *run.Test, command string, worlds int) (*run.Run, error) {
	scope := r.Scope(test, worlds)
	return test.Start(ctx, run.Options{
		Command: command, Seed: r.Seed, Planned: r.Part.Size(worlds), Shard: scope.Shard, Parallel: r.Parallel,
		Budget: r.BudgetOf(test), Observer: r.Observe(scope),
	})
}

// Ended is a run that is over, with the error of sealing it.
type Ended struct {
	*run.Sealed
	SealErr error
}

// End seals a run.
func End(r *run.Run) Ended {
	sealed, err := r.Seal()
	return Ended{sealed, err}
}

// Stands reports whether the verdict may be told. Without its bundle a PASS has
// no proof, but a violation that was seen is still a FAIL.
func (e Ended) Stands() bool { return e.SealErr == nil || e.Verdict == schema.Fail }
