package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/internal/corpus/git"
	"github.com/thesis/thesis/internal/hunt"
	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/pkg/schema"
)

type bisectFlags struct {
	worldFlags
	good, bad, build string
}

var _ = register(func(a *app) *cobra.Command {
	var f bisectFlags
	cmd := &cobra.Command{
		Use:   "bisect WORLD --good REV --bad REV",
		Short: "Find the first commit at which a world shows its bug",
		Long: `Find the first commit at which a world shows its bug.

The test and the oracles are those of your checkout, which is never touched. Only the
system moves. It exits 0 when it names one commit.`,
		Example: "  thesis bisect latest --good v1.2.0 --bad HEAD --build 'make server'",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.bisect(cmd.Context(), f, args[0]) },
	}
	f.addTo(cmd)
	cmd.Flags().Lookup("budget").Usage = "the time for the whole bisection (default: the profile's, for each commit)"
	cmd.Flags().StringVar(&f.good, "good", "", "a `revision` that does not have the bug")
	cmd.Flags().StringVar(&f.bad, "bad", "", "a later `revision` that has it")
	cmd.Flags().StringVar(&f.build, "build", "", "a shell `command` that builds the system, run in the project's folder at each commit")
	_, _ = cmd.MarkFlagRequired("good"), cmd.MarkFlagRequired("bad")
	return cmd
})

// bisection runs one stored world at commit after commit.
type bisection struct {
	*app
	bisectFlags
	stored  hunt.Stored
	test    *run.Test
	commits hunt.Commits
	runs    []string
	// sealed is the run of each commit that had one.
	sealed map[string]schema.RunVerdict
}

func (a *app) bisect(ctx context.Context, f bisectFlags, name string) (err error) {
	b := &bisection{app: a, bisectFlags: f, commits: hunt.Commits{Build: f.build}, runs: []string{}, sealed: map[string]schema.RunVerdict{}}
	if b.stored, err = a.loadFailed(name); err != nil {
		return err
	}
	if b.commits.Repo, err = git.Open(ctx, a.dir); err != nil {
		return err
	}
	line, err := b.commits.Repo.Line(ctx, f.good, f.bad)
	if err != nil {
		return err
	}
	b.Dir, b.seed = a.dir, b.stored.World.Seed
	if b.test, err = run.PrepareWorld(ctx, b.Request, b.stored.World); err != nil {
		return err
	}
	b.test.Narrowed = append(b.test.Narrowed, "bisect ran an older system")
	if f.dryRun {
		return a.print(map[string]any{"schema": "thesis.bisect-plan/1", "commits": line}, func(w io.Writer) {
			fmt.Fprintf(w, "would confirm %.12s bad and %.12s good, then halve the %s between them\n%s\n", line[len(line)-1], line[0], plural(len(line)-2, "commit"), nothingProven)
		})
	}
	if f.budget > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, f.budget, schema.RunBudget.Reason("the budget of %s ran out", f.budget))
		defer cancel()
	}
	found, err := hunt.Bisect(ctx, b.trialsAt, line, func(s hunt.Step) { fmt.Fprintln(a.log, describeStep(s)) })
	if err != nil && ctx.Err() != nil && schema.ReasonOf(err, schema.InternalError).Code != schema.HostError {
		err = context.Cause(ctx)
	}
	return b.report(ctx, line, found, err)
}

func (b *bisection) trialsAt(ctx context.Context, commit string, enough func(schema.Rate) bool) (rate schema.Rate, err error) {
	fmt.Fprintf(b.log, "checking out %.12s\n", commit)
	err = b.commits.With(ctx, commit, func(dir string) error {
		test, err := b.test.On(ctx, dir, b.Backend, b.stored.World)
		var r *run.Run
		if err == nil {
			// On another backend the bug has another rate, and an image might stand in for this commit's program.
			b.Backend = test.Backend
			r, err = b.start(ctx, test, b.worldFlags, "bisect", 0)
		}
		if why, _ := errors.AsType[schema.Reason](err); why.Code == schema.ConfigInvalid || why.Code == schema.ImageBuildFailed {
			return schema.Untestable.Reason("%v", err).Try("if the system must be built first, give --build")
		} else if err != nil {
			return err
		}
		prover := &hunt.Prover{Run: r, Bug: b.stored.Bug}
		rate, err = prover.Trials(ctx, b.stored.World, enough)
		sealed, failed := r.Seal()
		b.stored.Bug, b.runs, b.sealed[commit] = prover.Bug, append(b.runs, sealed.Run), sealed.RunVerdict
		// A commit that only fails in other ways may be hiding this bug behind them.
		if err == nil && rate.Reproduced == 0 && sealed.Verdict == schema.Fail {
			err = schema.Untestable.Reason("it fails in another way: %s", hunt.Bugs(sealed.Worlds)[0].Bug)
		}
		return errors.Join(failed, err)
	})
	return rate, err
}

func describeStep(s hunt.Step) string {
	if s.Why != "" {
		return fmt.Sprintf("%.12s  %-7s  %s", s.Commit, s.Found, oneLine(s.Why))
	}
	return fmt.Sprintf("%.12s  %-7s  %d of %d", s.Commit, s.Found, s.Reproduced, s.Trials)
}

// doubts lists what the confidence in a first bad commit takes no account of.
func (b *bisection) doubts(lastGood, firstBad string) (doubts []string) {
	good := b.sealed[lastGood]
	if lost := slices.DeleteFunc(slices.Clone(good.Worlds), func(o schema.Outcome) bool { return o.Verdict.IsTrial() }); len(lost) > 0 {
		doubts = append(doubts, fmt.Sprintf("at the last good commit, %d of %s could not be judged (%s), and may have hidden the bug: see %s",
			len(lost), plural(len(good.Worlds), "world"), lost[0].Reasons[0].Code, good.Run))
	}
	if good.System.Digest == b.sealed[firstBad].System.Digest {
		doubts = append(doubts, "the system has the same digest as at the last good commit: either a file that the digest does not cover changed, or the bug was missed there")
	}
	return doubts
}

func (b *bisection) report(ctx context.Context, line []string, found hunt.Bisected, stopped error) error {
	doc := struct {
		Schema string `json:"schema"`
		ending
		Bug      schema.Bug `json:"bug,omitzero"`
		FirstBad string     `json:"first_bad,omitempty"`
		// Merged is set if that commit is a merge.
		Merged []git.Branch `json:"merged,omitempty"`
		Doubts []string     `json:"doubts,omitempty"`
		hunt.Bisected
		Runs []string `json:"runs"`
	}{Schema: "thesis.bisect/1", ending: endedBy(stopped), Bug: b.stored.Bug, Bisected: found, Runs: b.runs}
	if stopped == nil {
		doc.FirstBad = found.Candidates[0]
		lastGood := line[slices.Index(line, doc.FirstBad)-1]
		doc.Merged, doc.Doubts = b.commits.Repo.Merged(ctx, doc.FirstBad, lastGood), b.doubts(lastGood, doc.FirstBad)
	}
	return b.conclude(doc.verdict, doc, func(w io.Writer) {
		fmt.Fprintln(w)
		for _, s := range found.Steps {
			fmt.Fprintln(w, describeStep(s))
		}
		doc.explain(w)
		if stopped != nil && len(found.Steps) > 2 {
			fmt.Fprintf(w, "still in question: %s\n", strings.Join(found.Candidates[:min(len(found.Candidates), 20)], " "))
		} else if stopped == nil {
			subject, _ := b.commits.Repo.Subject(ctx, doc.FirstBad)
			fmt.Fprintf(w, "the first bad commit is %s %s\n", doc.FirstBad, oneLine(subject))
			fmt.Fprintf(w, "confidence: at least %.2f%%, if %s shows wherever it exists at %.0f%% or more, the lower bound of its rate at the bad end\n",
				100-float64(found.MissPPM)/1e4, oneLine(doc.Bug.String()), 100*hunt.LowerBound(found.Steps[0].Rate))
			for _, doubt := range doc.Doubts {
				fmt.Fprintf(w, "but %s\n", doubt)
			}
			for _, branch := range doc.Merged {
				fmt.Fprintf(w, "it is a merge; to look in the branch that it brought in, bisect again with: --good %.12s --bad %.12s\n", branch.Fork, branch.Tip)
			}
		}
	})
}
