package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/corpus/stats"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

func (a *app) runsStats() *cobra.Command {
	var filter runFilter
	cmd := &cobra.Command{
		Use:     "stats",
		Short:   "Count trials and failures, with exact intervals",
		Example: "  thesis runs stats --profile default --since 30d",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.reading(cmd.Context(), func(c *corpus.Corpus) error { return a.countRuns(c, filter) })
		},
	}
	filter.addTo(cmd)
	return cmd
}

type runsCounted struct {
	Schema string `json:"schema"`
	stats.Counts
}

var runsStatsDocument = declare[runsCounted]("thesis.runs-stats/1", "runs stats")

func (a *app) countRuns(c *corpus.Corpus, filter runFilter) error {
	wanted, err := filter.compile()
	if err != nil {
		return err
	}
	all, err := stats.Count(c, wanted)
	if err != nil {
		return err
	}
	return a.show(runsStatsDocument(runsCounted{Counts: all}), func(w io.Writer) {
		once := 0
		for _, p := range all.Pools {
			if p.Plan != (schema.Digest{}) && p.Trials == 1 && p.Failures+p.NotTrials == 0 {
				once++
			} else {
				describePool(w, p.Pool)
			}
		}
		if once > 0 {
			fmt.Fprintf(w, "%s outside any profile ran once and passed; --json has each\n\n", text.Plural(once, "plan"))
		}
		if all.Torn > 0 {
			fmt.Fprintf(w, "%s of the journal cannot be read, so a swept run may be missing from these counts\n",
				text.Plural(all.Torn, "line"))
		}
		fmt.Fprintf(w, "in all: %s in %s; not trials: %s\n", text.Plural(all.Trials, "trial"),
			text.Plural(len(all.Pools), "pool"), share(all.NotTrials, all.Trials+all.NotTrials))
	})
}

func describePool(w io.Writer, p corpus.Pool) {
	name := "profile " + text.OneLine(p.Profile)
	if p.Plan != (schema.Digest{}) {
		name = "plan " + p.Plan.Short() + " (from " + name + ")"
	}
	fmt.Fprintf(w, "%s, lock %s, system %s: %s\n", name, p.Lock.Short(), p.System.Short(), text.Plural(p.Runs, "run"))
	if p.Trials == 0 {
		fmt.Fprintln(w, "  no trials, so nothing is known of its failure rate")
	} else {
		fmt.Fprintf(w, "  trials that failed: %s, over %s\n",
			stats.Describe(p.Failures, p.Trials), text.Plural(p.Plans, "plan"))
	}
	for _, bug := range slices.Sorted(maps.Keys(p.Bugs)) {
		fmt.Fprintf(w, "    %s: %s\n", text.OneLine(bug), stats.Describe(p.Bugs[bug], p.Trials))
	}
	if p.Trials > 0 && p.Failures == 0 {
		fmt.Fprintf(w, "  %s\n", stats.Worth(p.Trials))
	}
	parts := []string{share(p.NotTrials, p.Trials+p.NotTrials)}
	for _, code := range slices.Sorted(maps.Keys(p.Reasons)) {
		parts = append(parts, fmt.Sprintf("%d %s", p.Reasons[code], text.OneLine(string(code))))
	}
	fmt.Fprintf(w, "  not trials: %s\n\n", strings.Join(parts, ", "))
}

func share(part, outcomes int) string {
	return fmt.Sprintf("%d of %s (%.3g%%)", part, text.Plural(outcomes, "outcome"), 100*float64(part)/float64(outcomes))
}
