package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/corpus/rejudge"
	"github.com/thesis/thesis/pkg/schema"
)

func (a *app) runsVerify() *cobra.Command {
	var again bool
	cmd := &cobra.Command{
		Use:     "verify [RUN…]",
		Short:   "Recompute every digest, of all runs by default",
		Example: "  thesis runs verify\n  thesis runs verify latest --rejudge",
		RunE: func(cmd *cobra.Command, names []string) error {
			return a.reading(cmd.Context(), func(c *corpus.Corpus) error { return a.verifyRuns(cmd.Context(), c, names, again) })
		},
	}
	cmd.Flags().BoolVar(&again, "rejudge", false, "also run the oracles again, and compare their findings")
	return cmd
}

type verifiedRun struct {
	ID string `json:"run"`
	// Files counts those that the manifest lists, and Removed those of them that were slimmed away.
	Files    int             `json:"files"`
	Removed  int             `json:"removed"`
	Damage   []corpus.Damage `json:"damage"`
	Rejudged *rejudge.Review `json:"rejudged,omitempty"`
}

func (a *app) verifyRuns(ctx context.Context, c *corpus.Corpus, names []string, again bool) error {
	x, err := c.Index()
	if err != nil {
		return err
	}
	entries, err := x.Select(names)
	if err != nil {
		return err
	}
	if len(entries) == 0 {
		return schema.CorpusEmpty.Reason("there is no run to verify")
	}
	runs := make([]verifiedRun, len(entries))
	err = c.ExamineAll(ctx, entries, corpus.Thorough, func(i int, b *corpus.Bundle, damage []corpus.Damage) {
		runs[i] = verifiedRun{ID: entries[i].ID, Damage: append([]corpus.Damage{}, damage...)}
		if b == nil {
			return
		}
		for _, f := range b.Manifest.Files {
			if runs[i].Files++; f.Removed {
				runs[i].Removed++
			}
		}
	})
	if err == nil && again {
		err = a.rejudge(ctx, c, runs)
	}
	if err != nil {
		return err
	}
	sum := sumUp(runs)
	return a.finish(sum.err(len(runs), again), map[string]any{"schema": "thesis.runs-verify/1", "runs": runs, "torn_rows": x.Torn}, func(w io.Writer) {
		for _, r := range runs {
			for _, d := range r.Damage {
				fmt.Fprintf(w, "%s: %s\n", oneLine(r.ID), oneLine(d.String()))
			}
		}
		for _, why := range sum.Reasons {
			printReason(w, "", why)
		}
		fmt.Fprintf(w, "%d of %s verified (%s", len(runs)-sum.damaged, plural(len(runs), "run"), plural(sum.files, "file"))
		if sum.removed > 0 {
			fmt.Fprintf(w, "; %d more were removed by prune --slim", sum.removed)
		}
		fmt.Fprintln(w, ")")
		if again {
			fmt.Fprintf(w, "%s judged again with the same findings; %d had never been judged\n", plural(sum.Agreed, "world"), sum.Unjudged)
		}
		if slices.Sort(sum.Untried); len(sum.Untried) > 0 {
			fmt.Fprintf(w, "not tried as thesis.yaml has them now, since each world keeps its own oracles and options: %s\n", oneLine(strings.Join(slices.Compact(sum.Untried), ", ")))
		}
		if x.Torn > 0 {
			fmt.Fprintf(w, "passed over %s of the journal, torn by a crash or a full disk\n", plural(x.Torn, "line"))
		}
	})
}

func (a *app) rejudge(ctx context.Context, c *corpus.Corpus, runs []verifiedRun) error {
	court, err := rejudge.Open(a.dir)
	if err != nil {
		return err
	}
	defer court.Close()
	for i, r := range runs {
		if len(r.Damage) > 0 {
			continue
		}
		fmt.Fprintln(a.log, "judging", r.ID)
		b, err := c.Bundle(r.ID)
		if err != nil {
			return err
		}
		review, err := court.Run(ctx, b)
		if err != nil {
			return err
		}
		runs[i].Rejudged = &review
	}
	return nil
}

// verification adds up verified runs. Its files are those of the sound ones.
type verification struct {
	damaged, files, removed int
	rejudge.Review
}

func sumUp(runs []verifiedRun) (v verification) {
	for _, r := range runs {
		if len(r.Damage) > 0 {
			v.damaged++
			continue
		}
		v.files, v.removed = v.files+r.Files-r.Removed, v.removed+r.Removed
		if review := r.Rejudged; review != nil {
			v.Agreed, v.Unjudged, v.Reasons = v.Agreed+review.Agreed, v.Unjudged+review.Unjudged, append(v.Reasons, review.Reasons...)
			v.Untried = append(v.Untried, review.Untried...)
		}
	}
	return v
}

func (v verification) err(runs int, again bool) error {
	switch {
	case v.damaged > 0:
		return schema.EvidenceDamaged.Reason("%d of %s did not verify", v.damaged, plural(runs, "run"))
	case len(v.Reasons) > 0:
		return v.Reasons[0].Code.Reason("%s could not be confirmed", plural(len(v.Reasons), "verdict")).Try("%s", v.Reasons[0].Hint)
	case again && v.Agreed == 0:
		return schema.CorpusEmpty.Reason("no world was ever judged, so none could be judged again")
	}
	return nil
}
