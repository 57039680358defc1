package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/hunt"
	"github.com/thesis/thesis/internal/present"
	"github.com/thesis/thesis/internal/present/terminal"
	"github.com/thesis/thesis/internal/shard"
	"github.com/thesis/thesis/pkg/schema"
)

type mergeFlags struct {
	unlocked, dryRun bool
	limit            *corpus.Size
}

var _ = register(func(a *app) *cobra.Command {
	f := mergeFlags{limit: new(corpus.DefaultImportLimit)}
	cmd := &cobra.Command{
		Use:   "merge RUN…",
		Short: "Seal one verdict from the shards of a run",
		Long: "Seal one verdict from the shards of a run. " +
			"Each is a run of this project, or an exported .tar.zst, which is imported.",
		Example: `  thesis merge shard-*.tar.zst
  thesis merge r_2026_12_25_3fa9 r_2026_12_25_07c2`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error { return a.merge(cmd.Context(), f, names) },
	}
	a.offerReports(cmd)
	cmd.Flags().BoolVar(&f.unlocked, "unlocked", false, "skip the lock; the run can FAIL but never PASS")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "print what the merge would find, and change nothing")
	cmd.Flags().Var(optional[corpus.Size, *corpus.Size]{&f.limit, "size"}, "max-size",
		"refuse an archive that expands past this")
	return cmd
})

var mergePlanDocument = declare[shard.MergePlan]("thesis.merge-plan/1", "merge --dry-run")

func (a *app) merge(ctx context.Context, f mergeFlags, args []string) error {
	m := shard.Merger{
		Dir: a.dir, Unlocked: f.unlocked, Limit: *f.limit, Import: a.importRun, Note: terminal.NewProgress(a.log).Note,
	}
	if !f.dryRun {
		return a.showMerged(m.Merge(ctx, args))
	}
	plan, err := m.Plan(ctx, args)
	if err != nil {
		return err
	}
	return a.show(mergePlanDocument(plan), func(w io.Writer) {
		for _, s := range plan.Shards {
			fmt.Fprintf(w, "shard %s  %s\n", s.Shard, s.Run)
		}
		fmt.Fprintf(w, "it would be %s: %s\n", plan.WouldBe, present.Tally(plan.Verdict))
		for _, why := range plan.Reasons {
			terminal.Reason(w, "  ", why)
		}
		fmt.Fprintln(w, "dry run: nothing was sealed, so nothing is proven")
	})
}

// showMerged ends a merge as the command that made its shards would have ended.
func (a *app) showMerged(m shard.Merged, err error) error {
	if err != nil {
		return err
	}
	for _, why := range m.Reasons {
		// The account of a FAIL leaves these out, but a shard or a Job may need seeing to.
		if m.Verdict == schema.Fail && why.Code != schema.RunNarrowed && why.Code != schema.RunInterrupted {
			terminal.Reason(a.log, "", why)
		}
	}
	if m.Command == "search" {
		return a.showSearch(hunt.DescribeSearch(m.Ended, m.Whole.Strategy, m.Whole.Kinds))
	}
	return a.showEnded(m.Ended, verdictDocument(m.RunVerdict), noEpilogue)
}
