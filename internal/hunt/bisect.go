package hunt

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/corpus/git"
	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/internal/shard"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

// BisectOptions say where to look.
type BisectOptions struct {
	// Good and Bad are revisions.
	Good, Bad string
	// Build is a shell command, run in the project's folder of each checkout. It may be empty.
	Build string
}

// Bisection runs one stored world at commit after commit.
type Bisection struct {
	runner    shard.Runner
	stored    Stored
	test      *run.Test
	checkouts checkouts
	// commits go from the good end to the bad.
	commits []string
	runs    []string
	// sealed is the run of each commit that had one.
	sealed map[string]schema.RunVerdict
	images images
}

// PrepareBisection checks nothing out.
func PrepareBisection(ctx context.Context, r shard.Runner, s Stored, o BisectOptions) (*Bisection, error) {
	repo, err := git.Open(ctx, r.Dir)
	if err != nil {
		return nil, err
	}
	commits, err := repo.Line(ctx, o.Good, o.Bad)
	if err != nil {
		return nil, err
	}
	s.World = s.aimed()
	test, err := run.PrepareWorld(ctx, r.Request, s.World)
	if err != nil {
		return nil, err
	}
	r.Seed, test.Narrowed = s.World.Seed, append(test.Narrowed, "bisect ran an older system")
	return &Bisection{
		runner: r, stored: s, test: test, checkouts: checkouts{repo, o.Build}, commits: commits,
		runs: []string{}, sealed: map[string]schema.RunVerdict{},
		images: images{rebuilt: o.Build != "", programs: map[string]bool{}},
	}, nil
}

// BisectPlan lists the commits of a bisection, from the good end to the bad.
type BisectPlan struct {
	Schema  string   `json:"schema"`
	Commits []string `json:"commits"`
}

// Plan starts nothing.
func (b *Bisection) Plan() BisectPlan { return BisectPlan{Commits: b.commits} }

// Bisected is the outcome of a bisection.
type Bisected struct {
	Schema string `json:"schema"`
	Ending
	Bug      schema.Bug `json:"bug,omitzero"`
	FirstBad string     `json:"first_bad,omitempty"`
	// Subject is that of its message.
	Subject string `json:"-"`
	// Merged is set if that commit is a merge.
	Merged []git.Branch `json:"merged,omitempty"`
	Doubts []string     `json:"doubts,omitempty"`
	Halving
	Runs []string `json:"runs"`
}

// Run looks for the first bad commit, and tells note of each step. The runner's budget is for all of it.
func (b *Bisection) Run(ctx context.Context, note func(Step)) Bisected {
	if budget := b.runner.Budget; budget > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, budget, schema.RunBudget.Reason("the budget of %s ran out", budget))
		defer cancel()
	}
	found, err := halveCommits(ctx, b.trialsAt, b.commits, note)
	if err != nil && ctx.Err() != nil && schema.ReasonOf(err, schema.InternalError).Code != schema.HostError {
		err = context.Cause(ctx)
	}
	r := Bisected{Ending: endedBy(err), Bug: b.stored.Bug, Halving: found, Runs: b.runs}
	if err == nil {
		r.FirstBad = found.Candidates[0]
		repo, lastGood := b.checkouts.repo, b.commits[slices.Index(b.commits, r.FirstBad)-1]
		r.Merged, r.Doubts = repo.Merged(ctx, r.FirstBad, lastGood), doubts(b.sealed[lastGood], b.sealed[r.FirstBad])
		r.Subject, _ = repo.Subject(ctx, r.FirstBad) // The commit is named without it too.
	}
	return r
}

func (b *Bisection) trialsAt(ctx context.Context, commit string, enough stopRule) (rate schema.Rate, err error) {
	b.runner.Note(fmt.Sprintf("checking out %.12s", commit))
	err = b.checkouts.with(ctx, commit, func(dir string) error {
		r, err := b.start(ctx, dir)
		why, _ := errors.AsType[schema.Reason](err)
		if why.Code == schema.ConfigInvalid || why.Code == schema.ImageBuildFailed {
			if !b.images.rebuilt {
				why.Hint = "if the system must be built first, give --build"
			}
			return schema.Untestable.Reason("%v", err).Try("%s", why.Hint)
		} else if err != nil {
			return err
		}
		trials := &trialRunner{run: r, bug: b.stored.Bug}
		rate, err = trials.try(ctx, b.stored.World, enough)
		sealed, failed := r.Seal()
		b.stored.Bug, b.runs, b.sealed[commit] = trials.bug, append(b.runs, sealed.Run), sealed.RunVerdict
		if rate.Reproduced > 0 && len(b.runs) == 1 {
			b.stored.Silent = isSilent(b.stored.Bug, sealed.Worlds...)
		}
		if err == nil {
			err = failsOtherwise(sealed.RunVerdict, rate)
		}
		if why := b.stored.notTested(sealed.Worlds); err == nil && why != nil {
			err = schema.Untestable.Reason("%v", why).Try("choose revisions that have it")
		}
		return errors.Join(failed, err)
	})
	return rate, err
}

// start begins a run of the system that is checked out in dir.
func (b *Bisection) start(ctx context.Context, dir string) (*run.Run, error) {
	test, err := b.test.On(ctx, dir, b.runner.Backend, b.stored.World)
	if err != nil {
		return nil, err
	}
	// On another backend the bug has another rate, and an image might stand in for this commit's program.
	b.runner.Backend = test.Backend
	if err := b.images.admit(test); err != nil {
		return nil, err
	}
	b.images.refresh(test)
	return b.runner.Start(ctx, test, "bisect", 0)
}

// failsOtherwise refuses to call a commit good that fails only by other bugs, which may hide this one.
func failsOtherwise(v schema.RunVerdict, rate schema.Rate) error {
	if rate.Reproduced == 0 && v.Verdict == schema.Fail {
		return schema.Untestable.Reason("it fails in another way: %s", bugsOf(v.Worlds)[0].Bug)
	}
	return nil
}

// doubts lists what the confidence in a first bad commit takes no account of.
func doubts(lastGood, firstBad schema.RunVerdict) (all []string) {
	lost := slices.DeleteFunc(slices.Clone(lastGood.Worlds), func(o schema.Outcome) bool { return o.Verdict.IsTrial() })
	if len(lost) > 0 {
		all = append(all, fmt.Sprintf(
			"at the last good commit, %d of %s could not be judged (%s), and may have hidden the bug: see %s",
			len(lost), text.Plural(len(lastGood.Worlds), "world"), lost[0].Reasons[0].Code, lastGood.Run))
	}
	if lastGood.System.Digest == firstBad.System.Digest {
		all = append(all, "the system has the same digest as at the last good commit: "+
			"either a file that the digest does not cover changed, or the bug was missed there")
	}
	return all
}
