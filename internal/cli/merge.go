package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/project/lock"
	"github.com/thesis/thesis/internal/run"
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
		Long:  "Seal one verdict from the shards of a run. Each is a run of this project, or an exported .tar.zst, which is imported.",
		Example: `  thesis merge shard-*.tar.zst
  thesis merge r_2026_12_25_3fa9 r_2026_12_25_07c2`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error { return a.merge(cmd.Context(), f, names) },
	}
	a.offerReports(cmd)
	cmd.Flags().BoolVar(&f.unlocked, "unlocked", false, "skip the lock; the run can FAIL but never PASS")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "print what the merge would find, and change nothing")
	cmd.Flags().Var(optional[corpus.Size, *corpus.Size]{&f.limit, "size"}, "max-size", "refuse an archive that expands past this")
	return cmd
})

func (a *app) merge(ctx context.Context, f mergeFlags, args []string) error {
	p, err := project.Load(a.dir)
	if err != nil {
		return err
	}
	var req shard.Request
	if req.Lock, err = approvedLock(p, f.unlocked); err != nil {
		return err
	}
	var scratch string
	if f.dryRun {
		if scratch, err = os.MkdirTemp("", "thesis-merge-"); err != nil {
			return err
		}
		defer os.RemoveAll(scratch)
	}
	names, err := a.unpack(ctx, f, args, scratch, &req)
	if err != nil {
		return err
	}
	return a.reading(ctx, func(c *corpus.Corpus) error {
		x, err := req.Recall(c)
		if err != nil {
			return err
		}
		if err := req.Gather(ctx, c, x, names); err != nil {
			return err
		}
		plan, err := shard.Decide(req)
		if err != nil {
			return err
		}
		if f.dryRun {
			return a.printMerge(plan)
		}
		return a.sealMerge(ctx, c, plan)
	})
}

// approvedLock returns the lock that a project matches, or nil if it is to be skipped.
func approvedLock(p *project.Project, unlocked bool) (*schema.Lock, error) {
	if unlocked {
		return nil, nil //nolint:nilnil // No lock is what was asked for.
	}
	snapshot, err := lock.Take(p)
	if err != nil {
		return nil, err
	}
	approved, err := snapshot.Approved()
	return &approved, err
}

// unpack imports the archives among a merge's arguments, and returns the names
// of its runs. A dry run opens them under scratch instead. A damaged archive is
// one more problem, so that it cannot hide another shard's FAIL.
func (a *app) unpack(ctx context.Context, f mergeFlags, args []string, scratch string, req *shard.Request) (names []string, _ error) {
	for i, arg := range args {
		var err error
		switch _, missing := os.Stat(arg); {
		case !strings.HasSuffix(arg, ".tar.zst"):
			names = append(names, arg)
		case missing != nil:
			req.Problems = append(req.Problems, schema.MergeMissing.Reason("%v", missing))
		case f.dryRun:
			err = peek(arg, filepath.Join(scratch, fmt.Sprint(i)), *f.limit, req)
		default:
			var id string
			if id, _, err = a.importRun(ctx, arg, *f.limit); err == nil {
				names = append(names, id)
			}
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if err != nil {
			why := schema.ReasonOf(fmt.Errorf("%s: %w", arg, err), schema.HostError)
			if why.Code == schema.ConfigInvalid {
				why.Code = schema.EvidenceDamaged
			}
			req.Problems = append(req.Problems, why)
		}
	}
	return names, nil
}

func peek(archive, dest string, limit corpus.Size, req *shard.Request) error {
	in, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer in.Close()
	b, err := corpus.Extract(in, dest, limit)
	if err == nil {
		req.Add(b)
	}
	return err
}

// sealMerge ends a merge as the command that made its shards would have ended.
func (a *app) sealMerge(ctx context.Context, c *corpus.Corpus, plan *shard.Plan) error {
	fmt.Fprintf(a.log, "merging %s\n", plural(len(plan.Run.Merged), "shard"))
	dir, err := plan.Seal(ctx, c)
	for _, why := range plan.Reasons {
		// The account of a FAIL leaves these out, but a shard or a Job may need seeing to.
		if plan.Verdict == schema.Fail && why.Code != schema.RunNarrowed && why.Code != schema.RunInterrupted {
			printReason(a.log, "", why)
		}
	}
	more := runEpilogue
	if plan.Run.Command == "search" {
		more = searchEpilogue(plan.Whole.Strategy, plan.Whole.Kinds)
	}
	return a.tell(&run.Sealed{RunVerdict: plan.RunVerdict, Dir: dir, Results: plan.Results}, err, more)
}

func (a *app) printMerge(plan *shard.Plan) error {
	doc := map[string]any{
		"schema": "thesis.merge-plan/1", "shards": plan.Run.Merged, "would_be": plan.Verdict, "reasons": append([]schema.Reason{}, plan.Reasons...),
	}
	return a.print(doc, func(w io.Writer) {
		for _, s := range plan.Run.Merged {
			fmt.Fprintf(w, "shard %s  %s\n", s.Shard, s.Run)
		}
		fmt.Fprintf(w, "it would be %s: %s\n", plan.Verdict, tally(plan.RunVerdict))
		for _, why := range plan.Reasons {
			printReason(w, "  ", why)
		}
		fmt.Fprintln(w, "dry run: nothing was sealed, so nothing is proven")
	})
}
