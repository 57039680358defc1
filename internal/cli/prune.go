package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/corpus/diagnose"
	"github.com/thesis/thesis/internal/present/terminal"
	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/text"
)

const dryRunUsage = "print the plan, and change nothing"

var _ = register(func(a *app) *cobra.Command {
	var asked corpus.Policy
	var keep int
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Move old runs to the trash",
		Long: `Move old runs to the trash. Each flag replaces its key under retention: in thesis.yaml;
with no rule from either, prune is --keep 10 --older-than 30d.

It never takes a run that is live, pinned, unattributed, cited by id in a file
that git tracks, or the last witness of a bug.`,
		Example: "  thesis prune --keep 5 --dry-run\n  thesis prune --older-than 30d --slim\n" +
			"  thesis prune --max-size 2GB && thesis sweep",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("keep") {
				asked.Keep = &keep
			}
			return a.prune(cmd.Context(), asked, dryRun)
		},
	}
	flags := cmd.Flags()
	flags.Var(bounded[int]{&keep, 0, 1 << 30}, "keep",
		"keep the newest N passing runs of each profile and command; alone, take every other run")
	flags.Var(optional[corpus.Age, *corpus.Age]{&asked.OlderThan, "age"}, "older-than",
		"take runs that started longer ago than this, such as 30d")
	flags.Var(optional[corpus.Size, *corpus.Size]{&asked.MaxSize, "size"}, "max-size",
		"take the oldest runs until the rest fit in this, such as 2GB")
	flags.BoolVar(&asked.Slim, "slim", false, "take only logs and histories")
	flags.BoolVar(&dryRun, "dry-run", false, dryRunUsage)
	return cmd
})

type pruneResult struct {
	Schema string `json:"schema"`
	DryRun bool   `json:"dry_run"`
	Slim   bool   `json:"slim"`
	corpus.Plan
}

var pruneDocument = declare[pruneResult]("thesis.prune/1", "prune")

func (a *app) prune(ctx context.Context, asked corpus.Policy, dryRun bool) error {
	rules, err := project.LoadHousekeeping(a.dir)
	if err != nil {
		return err
	}
	policy := asked.Or(rules.Retention)
	problems, err := diagnose.Load(a.dir)
	if err != nil {
		return err
	}
	return a.tidying(ctx, dryRun, func(c *corpus.Corpus, o *corpus.Owner) error {
		plan, err := c.PlanPrune(ctx, policy, time.Now(), problems.Attributed)
		if err != nil {
			return err
		}
		describePrune(a.steps(), plan)
		if o != nil {
			if err := o.Prune(ctx, plan); err != nil {
				return err
			}
		}
		doc := pruneDocument(pruneResult{DryRun: dryRun, Slim: policy.Slim, Plan: *plan})
		return a.show(doc, func(w io.Writer) { concludePrune(w, plan, dryRun) })
	})
}

func describePrune(w io.Writer, plan *corpus.Plan) {
	p, rules, verb := plan.Policy, []string{}, "trash"
	if p.Keep != nil {
		rules = append(rules, fmt.Sprint("--keep ", *p.Keep))
	}
	if p.OlderThan != nil {
		rules = append(rules, fmt.Sprint("--older-than ", *p.OlderThan))
	}
	if p.MaxSize != nil {
		rules = append(rules, fmt.Sprint("--max-size ", *p.MaxSize))
	}
	if p.Slim {
		rules, verb = append(rules, "--slim"), "slim"
	}
	fmt.Fprintf(w, "%s in %s, under %s\n", text.Plural(plan.Runs, "run"), plan.Size, strings.Join(rules, " "))
	t := terminal.Table(w)
	for _, run := range plan.Take {
		fmt.Fprintf(t, "%s\t%s\t%s, %s, %s\n", verb, run.ID, run.Verdict, text.OneLine(run.Profile), run.Size)
	}
	describeKept(t, plan.Kept)
	_ = t.Flush()
}

var guardWords = map[corpus.Guard]string{
	corpus.Pinned: "pinned", corpus.Cited: "cited in", corpus.LastWitness: "the last witness of",
	corpus.Newest: "among the newest passes of", corpus.Unattributed: "unattributed: see thesis diagnose",
	corpus.Damaged: "damaged:",
}

func describeKept(w io.Writer, kept []corpus.Kept) {
	for _, k := range kept {
		words := guardWords[k.Guard]
		if k.Guard == corpus.Pinned && k.Detail != "" {
			words += ":"
		}
		fmt.Fprintf(w, "keep\t%s\t%s\n", text.OneLine(k.ID), strings.TrimSpace(words+" "+text.OneLine(k.Detail)))
	}
}

func concludePrune(w io.Writer, plan *corpus.Plan, dryRun bool) {
	what := fmt.Sprintf("%s (%s)", text.Plural(len(plan.Take), "run"), plan.Freed)
	if plan.Policy.Slim {
		what = "the logs and histories of " + what
	}
	switch {
	case len(plan.Take) == 0:
		fmt.Fprintln(w, "nothing to prune")
	case dryRun:
		fmt.Fprintf(w, "dry run: would move %s to the trash\n", what)
	default:
		fmt.Fprintf(w, "moved %s to the trash; ", what)
		fmt.Fprintln(w, "`thesis restore RUN` undoes it, and `thesis sweep` frees the disk")
	}
	if limit, left := plan.Policy.MaxSize, plan.Size-plan.Freed; limit != nil && left > *limit {
		fmt.Fprintf(w, "what must be kept comes to %s, which is over --max-size\n", left)
	}
}

var _ = register(func(a *app) *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:     "restore RUN…",
		Short:   "Move runs, or their logs and histories, back from the trash",
		Example: "  thesis restore r_2026_12_25_3fa9c1d20b7e",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error {
			return a.tidying(cmd.Context(), dryRun, func(c *corpus.Corpus, o *corpus.Owner) error {
				return a.restore(c, o, names)
			})
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, dryRunUsage)
	return cmd
})

type restoreResult struct {
	Schema string               `json:"schema"`
	DryRun bool                 `json:"dry_run"`
	Runs   []corpus.Restoration `json:"runs"`
}

var restoreDocument = declare[restoreResult]("thesis.restore/1", "restore")

func (a *app) restore(c *corpus.Corpus, o *corpus.Owner, names []string) error {
	plan, err := c.PlanRestore(names...)
	if err != nil {
		return err
	}
	verb := doneOrWould(o == nil, "restored", "restore")
	for _, r := range plan {
		if o != nil {
			if err := o.Restore(r); err != nil {
				return err
			}
		}
		switch {
		case r.Slim:
			a.say("%s %s without its logs and histories, which are gone\n", verb, r.ID)
		case r.Run:
			a.say("%s %s\n", verb, r.ID)
		case r.Files:
			a.say("%s the logs and histories of %s\n", verb, r.ID)
		default:
			a.say("%s is already in place\n", text.OneLine(r.ID))
		}
	}
	return a.show(restoreDocument(restoreResult{DryRun: o == nil, Runs: plan}), func(io.Writer) {})
}

var _ = register(func(a *app) *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:     "sweep",
		Short:   "Delete what is in the trash, for good",
		Example: "  thesis sweep --dry-run",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.tidying(cmd.Context(), dryRun, func(c *corpus.Corpus, o *corpus.Owner) error {
				return a.sweep(cmd.Context(), c, o, dryRun)
			})
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, dryRunUsage)
	return cmd
})

type sweepResult struct {
	Schema string `json:"schema"`
	DryRun bool   `json:"dry_run"`
	corpus.SweepPlan
}

var sweepDocument = declare[sweepResult]("thesis.sweep/1", "sweep")

func (a *app) sweep(ctx context.Context, c *corpus.Corpus, o *corpus.Owner, dryRun bool) error {
	plan, err := c.PlanSweep(ctx)
	if err != nil {
		return err
	}
	t := terminal.Table(a.steps())
	for _, item := range plan.Delete {
		fmt.Fprintf(t, "delete\t%s\t%s\n", text.OneLine(item.Name), item.Size)
	}
	for _, id := range plan.Forget {
		fmt.Fprintf(t, "forget\t%s\tits folder was deleted by hand; any trials in the journal still count\n", id)
	}
	describeKept(t, plan.Kept)
	_ = t.Flush()
	if o != nil {
		if err := o.Sweep(ctx, plan); err != nil {
			return err
		}
	}
	return a.show(sweepDocument(sweepResult{DryRun: dryRun, SweepPlan: *plan}), func(w io.Writer) {
		switch {
		case len(plan.Delete) == 0:
			fmt.Fprintln(w, "nothing to delete")
		case dryRun:
			fmt.Fprintf(w, "dry run: would free %s\n", plan.Freed)
		default:
			fmt.Fprintf(w, "freed %s\n", plan.Freed)
		}
	})
}
