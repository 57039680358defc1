package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/internal/corpus/stats"
	"github.com/thesis/thesis/internal/hunt"
	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/pkg/schema"
)

var _ = register(func(a *app) *cobra.Command {
	var f worldFlags
	var trials int
	cmd := &cobra.Command{
		Use:   "replay WORLD",
		Short: "Run a stored world against today's system",
		Long: `Run a stored world against today's system, and report in how many trials its bug showed.

It exits 1 if a trial FAILs, and 0 only after enough clean trials to rule the bug out.`,
		Example: `  thesis replay latest/world-0002
  thesis replay .prothesis/regressions/stale-read-3fa9c1d20b7e.thesis -n 20`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.replay(cmd.Context(), f, args[0], trials) },
	}
	f.addTo(cmd)
	a.offerReports(cmd)
	cmd.Flags().VarP(bounded[int]{&trials, 1, project.MaxWorlds}, "trials", "n", "run exactly this many (default: until it fails, or is ruled out)")
	return cmd
})

var _ = register(func(a *app) *cobra.Command {
	var f worldFlags
	cmd := &cobra.Command{
		Use:     "regress",
		Short:   "Replay every saved regression, as a gate",
		Example: "  thesis regress --parallel 4",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.regress(cmd.Context(), f) },
	}
	f.addTo(cmd)
	a.offerReports(cmd)
	cmd.Flags().Lookup("budget").Usage = "the time for each regression (default: its profile's)"
	return cmd
})

// prepareStored checks a stored world against the project and today's system.
func (a *app) prepareStored(ctx context.Context, f worldFlags, w schema.World) (*run.Test, error) {
	f.Dir = a.dir
	test, err := run.PrepareWorld(ctx, f.Request, w)
	if err != nil {
		return nil, err
	}
	return test.On(ctx, test.Project.Dir, f.Backend, w)
}

// replayed is the verdict of a replay, with what it means for the bug.
type replayed struct {
	schema.RunVerdict
	Replayed string     `json:"replayed"`
	Bug      schema.Bug `json:"bug,omitzero"`
	schema.Rate
	Recorded    schema.Rate `json:"recorded"`
	Differences []string    `json:"differences"`
	// Doubt is set for a PASS of the very system that failed.
	Doubt string `json:"doubt,omitempty"`
}

func describeReplay(s hunt.Stored, sealed *run.Sealed) replayed {
	bug := s.Bug
	if seen := hunt.Bugs(sealed.Worlds); bug == (schema.Bug{}) && len(seen) > 0 {
		bug = seen[0].Bug
	}
	r := replayed{sealed.RunVerdict, s.Name, bug, hunt.RateOf(bug, sealed.Worlds...), s.Rate, append([]string{}, s.Differences(sealed.System, sealed.Lock)...), ""}
	if r.Verdict == schema.Pass && s.System.Digest == sealed.System.Digest {
		r.Doubt = "the system has the digest that it had when it failed: unless the fix is in a file that the digest does not cover, it was not built, and the bug only shows less often here"
	}
	return r
}

func (r replayed) explain(w io.Writer) {
	fmt.Fprintf(w, "%s reproduced in %s; on record: %d of %d\n", r.Replayed, stats.Describe(r.Reproduced, r.Trials), r.Recorded.Reproduced, r.Recorded.Trials)
	if r.Verdict == schema.Fail && r.Reproduced == 0 {
		fmt.Fprintf(w, "  it failed, but not by %s\n", oneLine(r.Bug.String()))
	}
	if len(r.Differences) == 0 {
		fmt.Fprintln(w, "  nothing differs from the original")
	}
	for _, change := range r.Differences {
		fmt.Fprintf(w, "  since the original: %s\n", oneLine(change))
	}
	if r.Doubt != "" {
		fmt.Fprintf(w, "  but %s\n", r.Doubt)
	}
}

func (a *app) replay(ctx context.Context, f worldFlags, name string, asked int) error {
	stored, err := hunt.Load(a.dir, name)
	if err != nil {
		return err
	}
	test, err := a.prepareStored(ctx, f, stored.World)
	if err != nil {
		return err
	}
	n := cmp.Or(asked, stored.DefaultTrials())
	if f.seed = stored.World.Seed; f.dryRun {
		return a.printPlan(test, f.seed, slices.Repeat([]schema.World{stored.World}, n))
	}
	r, err := a.start(ctx, test, f, "replay", n)
	if err != nil {
		return err
	}
	hunt.Replay(ctx, r, stored, n, asked == 0)
	return a.sealWith(r, func(s *run.Sealed) (any, func(io.Writer)) {
		doc := describeReplay(stored, s)
		return doc, doc.explain
	})
}

func (a *app) regress(ctx context.Context, f worldFlags) error {
	if _, err := project.Find(a.dir); err != nil {
		return err
	}
	all, err := hunt.Regressions(a.dir)
	if err != nil {
		// A regression that was locked and is gone is drift, not an empty folder.
		if drift := a.lockDrift(); drift != nil && schema.ReasonOf(err, schema.HostError).Code == schema.RegressEmpty && !f.Unlocked {
			return drift
		}
		return err
	}
	tests := make([]*run.Test, len(all))
	for i, s := range all {
		if tests[i], err = a.prepareStored(ctx, f, s.World); err != nil {
			return fmt.Errorf("%s: %w", s.Name, err)
		}
	}
	if f.dryRun {
		return a.printRegressions(all)
	}
	g := gate{Schema: "thesis.regress/1", Planned: len(all), Regressions: []replayed{}}
	for i := 0; i < len(all) && len(g.Reasons) == 0; i++ {
		if err := a.regressOne(ctx, f, tests[i], all[i], &g); err != nil {
			g.Reasons = append(g.Reasons, schema.ReasonOf(fmt.Errorf("%s: %w", all[i].Name, err), schema.HostError))
		}
	}
	g.decide()
	a.reports.reasons = g.Reasons
	return a.conclude(g.Verdict, g, g.explain)
}

func (a *app) lockDrift() error {
	_, s, err := a.snapshot()
	if err == nil {
		_, err = s.Verify()
	}
	return err
}

func (a *app) regressOne(ctx context.Context, f worldFlags, test *run.Test, s hunt.Stored, g *gate) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	f.seed = s.World.Seed
	fmt.Fprintln(a.log, s.Name)
	r, err := a.start(ctx, test, f, "regress", s.DefaultTrials())
	if err != nil {
		return err
	}
	hunt.Replay(ctx, r, s, s.DefaultTrials(), true)
	sealed, err := r.Seal()
	doc := describeReplay(s, sealed)
	a.reports.add(strings.TrimSuffix(s.Name, ".thesis"), sealed, doc.explain)
	g.Regressions, g.sealed = append(g.Regressions, doc), append(g.sealed, sealed)
	return err
}

// gate is the outcome of all the regressions.
type gate struct {
	Schema      string          `json:"schema"`
	Verdict     schema.Verdict  `json:"verdict"`
	ExitCode    int             `json:"exit_code"`
	Reasons     []schema.Reason `json:"reasons,omitempty"`
	Planned     int             `json:"planned"`
	Regressions []replayed      `json:"regressions"`
	sealed      []*run.Sealed
}

func (g *gate) decide() {
	var all []schema.Verdict
	for _, r := range g.Regressions {
		all = append(all, r.Verdict)
	}
	if len(g.Reasons) > 0 {
		all = append(all, schema.Inconclusive)
	}
	g.Verdict = schema.Worst(all...)
	g.ExitCode = g.Verdict.ExitCode()
}

func (g gate) explain(w io.Writer) {
	passed := 0
	for i, r := range g.Regressions {
		if r.Verdict == schema.Pass {
			passed++
		} else {
			explainRun(w, r.RunVerdict, g.sealed[i].Results)
			fmt.Fprintf(w, "evidence: %s\n", nearby(g.sealed[i].Dir))
		}
		r.explain(w)
	}
	for _, why := range g.Reasons {
		printReason(w, "", why)
	}
	tell(w, "\n%s: %d of %s ruled out\n", g.Verdict, passed, plural(g.Planned, "regression"))
}

func (a *app) printRegressions(all []hunt.Stored) error {
	type entry struct {
		Name   string     `json:"name"`
		Bug    schema.Bug `json:"bug"`
		Trials int        `json:"trials"`
	}
	entries := make([]entry, len(all))
	for i, s := range all {
		entries[i] = entry{s.Name, s.Bug, s.DefaultTrials()}
	}
	return a.print(map[string]any{"schema": "thesis.regress-plan/1", "regressions": entries}, func(w io.Writer) {
		for _, e := range entries {
			fmt.Fprintf(w, "%s  %s  %s\n", e.Name, oneLine(e.Bug.String()), plural(e.Trials, "trial"))
		}
		fmt.Fprintln(w, nothingProven)
	})
}
