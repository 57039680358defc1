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

// ratedPool adds rates, in parts per million, to a pool's counts.
type ratedPool struct {
	*corpus.Pool
	Low  int64 `json:"failure_rate_low_ppm"`
	High int64 `json:"failure_rate_high_ppm"`
	// Excludes is set if there were trials and all passed.
	Excludes int64 `json:"excludes_rate_above_ppm,omitempty"`
	Share    int64 `json:"not_trials_ppm"`
}

func (a *app) countRuns(c *corpus.Corpus, filter runFilter) error {
	wanted, err := filter.compile()
	if err != nil {
		return err
	}
	x, err := c.Index()
	if err != nil {
		return err
	}
	var pools []ratedPool
	var trials, others int
	for _, p := range corpus.Pools(slices.DeleteFunc(x.Runs, func(e corpus.Entry) bool { return !wanted(e.Summary) })) {
		r := ratedPool{Pool: p, Share: int64(p.NotTrials) * 1e6 / int64(p.Trials+p.NotTrials)}
		r.Low, r.High = stats.PPM(stats.Interval(p.Failures, p.Trials, stats.Confidence))
		if p.Trials > 0 && p.Failures == 0 {
			_, r.Excludes = stats.PPM(0, stats.Excluded(p.Trials))
		}
		pools, trials, others = append(pools, r), trials+p.Trials, others+p.NotTrials
	}
	if len(pools) == 0 {
		return schema.CorpusEmpty.Reason("there is no run to count")
	}
	doc := map[string]any{"schema": "thesis.runs-stats/1", "trials": trials, "not_trials": others, "pools": pools, "torn_rows": x.Torn}
	return a.print(doc, func(w io.Writer) {
		once := 0
		for _, p := range pools {
			if p.Plan != (schema.Digest{}) && p.Trials == 1 && p.Failures+p.NotTrials == 0 {
				once++
			} else {
				describePool(w, p.Pool)
			}
		}
		if once > 0 {
			fmt.Fprintf(w, "%s outside any profile ran once and passed; --json has each\n\n", plural(once, "plan"))
		}
		if x.Torn > 0 {
			fmt.Fprintf(w, "%s of the journal cannot be read, so a swept run may be missing from these counts\n", plural(x.Torn, "line"))
		}
		fmt.Fprintf(w, "in all: %s in %s; not trials: %s\n", plural(trials, "trial"), plural(len(pools), "pool"), share(others, trials+others))
	})
}

func describePool(w io.Writer, p *corpus.Pool) {
	name := "profile " + oneLine(p.Profile)
	if p.Plan != (schema.Digest{}) {
		name = "plan " + p.Plan.Short() + " (from " + name + ")"
	}
	fmt.Fprintf(w, "%s, lock %s, system %s: %s\n", name, p.Lock.Short(), p.System.Short(), plural(p.Runs, "run"))
	if p.Trials == 0 {
		fmt.Fprintln(w, "  no trials, so nothing is known of its failure rate")
	} else {
		fmt.Fprintf(w, "  trials that failed: %s, over %s\n", stats.Describe(p.Failures, p.Trials), plural(p.Plans, "plan"))
	}
	for _, bug := range slices.Sorted(maps.Keys(p.Bugs)) {
		fmt.Fprintf(w, "    %s: %s\n", oneLine(bug), stats.Describe(p.Bugs[bug], p.Trials))
	}
	if p.Trials > 0 && p.Failures == 0 {
		fmt.Fprintf(w, "  %s\n", stats.Worth(p.Trials))
	}
	text := []string{share(p.NotTrials, p.Trials+p.NotTrials)}
	for _, code := range slices.Sorted(maps.Keys(p.Reasons)) {
		text = append(text, fmt.Sprintf("%d %s", p.Reasons[code], oneLine(string(code))))
	}
	fmt.Fprintf(w, "  not trials: %s\n\n", strings.Join(text, ", "))
}

func share(part, outcomes int) string {
	return fmt.Sprintf("%d of %s (%.3g%%)", part, plural(outcomes, "outcome"), 100*float64(part)/float64(outcomes))
}
