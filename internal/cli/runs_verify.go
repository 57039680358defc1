package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/corpus/rejudge"
	"github.com/thesis/thesis/internal/present/terminal"
	"github.com/thesis/thesis/internal/text"
)

func (a *app) runsVerify() *cobra.Command {
	var again bool
	cmd := &cobra.Command{
		Use:     "verify [RUN…]",
		Short:   "Recompute every digest, of all runs by default",
		Example: "  thesis runs verify\n  thesis runs verify latest --rejudge",
		RunE: func(cmd *cobra.Command, names []string) error {
			return a.reading(cmd.Context(), func(c *corpus.Corpus) error {
				return a.verifyRuns(cmd.Context(), c, names, again)
			})
		},
	}
	cmd.Flags().BoolVar(&again, "rejudge", false, "also run the oracles again, and compare their findings")
	return cmd
}

type runsVerified struct {
	Schema string `json:"schema"`
	conclusion
	rejudge.Verification
}

var runsVerifyDocument = declare[runsVerified]("thesis.runs-verify/1", "runs verify")

func (a *app) verifyRuns(ctx context.Context, c *corpus.Corpus, names []string, again bool) error {
	v, err := rejudge.Verify(ctx, c, names)
	if err == nil && again {
		err = v.Rejudge(ctx, c, a.dir, func(run string) { fmt.Fprintln(a.log, "judging", run) })
	}
	if err != nil {
		return err
	}
	r := runsVerified{conclusion: conclusionOf(v.Err()), Verification: v}
	return a.showConclusion(r.conclusion, runsVerifyDocument(r), func(w io.Writer) { describeVerified(w, v, again) })
}

func describeVerified(w io.Writer, v rejudge.Verification, again bool) {
	for _, r := range v.Runs {
		for _, d := range r.Damage {
			fmt.Fprintf(w, "%s: %s\n", text.OneLine(r.ID), text.OneLine(d.String()))
		}
	}
	sum, runs := v.Totals(), len(v.Runs)
	for _, why := range sum.Reasons {
		terminal.Reason(w, "", why)
	}
	fmt.Fprintf(w, "%d of %s verified (%s", runs-sum.Damaged, text.Plural(runs, "run"), text.Plural(sum.Files, "file"))
	if sum.Removed > 0 {
		fmt.Fprintf(w, "; %d more were removed by prune --slim", sum.Removed)
	}
	fmt.Fprintln(w, ")")
	if again {
		fmt.Fprintf(w, "%s judged again with the same findings; %d had never been judged\n",
			text.Plural(sum.Agreed, "world"), sum.Unjudged)
	}
	if len(sum.Untried) > 0 {
		fmt.Fprintln(w, "not tried as thesis.yaml has them now, since each world keeps its own oracles and options:",
			text.OneLine(strings.Join(sum.Untried, ", ")))
	}
	if v.Torn > 0 {
		fmt.Fprintf(w, "passed over %s of the journal, torn by a crash or a full disk\n", text.Plural(v.Torn, "line"))
	}
}
