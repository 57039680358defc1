package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/corpus/diagnose"
	"github.com/thesis/thesis/internal/present/terminal"
	"github.com/thesis/thesis/internal/text"
)

var _ = register(func(a *app) *cobra.Command {
	var quick bool
	cmd := &cobra.Command{
		Use:     "diagnose [RUN…]",
		Short:   "Attribute every outcome that is neither PASS nor FAIL to a known problem",
		Example: "  thesis diagnose\n  thesis diagnose latest --json",
		RunE:    func(cmd *cobra.Command, names []string) error { return a.diagnose(cmd.Context(), names, quick) },
	}
	cmd.Flags().BoolVar(&quick, "quick", false, "do not look for damage inside logs and histories")
	return cmd
})

type diagnosis struct {
	Schema string `json:"schema"`
	conclusion
	diagnose.Report
	Quick     bool               `json:"quick"`
	Ambiguous []diagnose.Outcome `json:"ambiguous"`
}

var diagnoseDocument = declare[diagnosis]("thesis.diagnose/1", "diagnose")

func (a *app) diagnose(ctx context.Context, names []string, quick bool) error {
	problems, err := diagnose.Load(a.dir)
	if err != nil {
		return err
	}
	depth := corpus.Thorough
	if quick {
		depth = corpus.Quick
	}
	var r *diagnose.Report
	err = a.reading(ctx, func(c *corpus.Corpus) error {
		r, err = diagnose.Run(ctx, c, problems, names, depth)
		return err
	})
	if err != nil {
		return err
	}
	d := diagnosis{conclusion: conclusionOf(r.Err()), Report: *r, Quick: quick, Ambiguous: r.Ambiguous()}
	return a.showConclusion(d.conclusion, diagnoseDocument(d), func(w io.Writer) {
		describeKnown(w, r)
		if quick {
			fmt.Fprintln(w, "--quick: logs and histories were not verified")
		}
		for _, id := range r.Unused {
			fmt.Fprintf(w, "the entry %s matches nothing\n", text.OneLine(id))
		}
		describeAmbiguous(w, d.Ambiguous)
		for _, g := range r.Unattributed {
			describeGroup(w, g)
		}
		if r.Err() == nil && len(r.Outcomes) > 0 {
			fmt.Fprintln(w, "every one has a known cause")
		}
	})
}

func describeKnown(w io.Writer, r *diagnose.Report) {
	fmt.Fprintf(w, "examined %s with %s: %s neither PASS nor FAIL",
		text.Plural(r.Runs, "run"), text.Plural(r.Worlds, "world"), text.Plural(len(r.Outcomes), "outcome"))
	if r.Live > 0 {
		fmt.Fprintf(w, "; passed over %s", text.Plural(r.Live, "live run"))
	}
	fmt.Fprintln(w)
	t, asked := terminal.Table(w), 0
	for _, o := range r.Outcomes {
		if o.Asked {
			asked++
		}
	}
	if asked > 0 {
		fmt.Fprintf(t, "  %d\tasked for\t\tnarrowed or interrupted by the user\n", asked)
	}
	for _, known := range r.Known {
		if known.Outcomes > 0 {
			fmt.Fprintf(t, "  %d\t%s\t%s\t%s\n", known.Outcomes, text.OneLine(known.ID),
				text.OneLine(strings.TrimSpace(known.Class+" "+known.Ledger)), text.OneLine(known.Title))
		}
	}
	_ = t.Flush()
}

// describeAmbiguous names the first few outcomes that each set of entries shares.
func describeAmbiguous(w io.Writer, outcomes []diagnose.Outcome) {
	const named = 5
	var order []string
	shared := map[string][]string{}
	for _, o := range outcomes {
		ids := strings.Join(o.Problems, ", ")
		if shared[ids] == nil {
			order = append(order, ids)
		}
		shared[ids] = append(shared[ids], o.Name())
	}
	for _, ids := range order {
		names := shared[ids]
		if more := len(names) - named; more > 0 {
			names = append(names[:named], fmt.Sprintf("and %d more (see --json)", more))
		}
		fmt.Fprintf(w, "more than one entry (%s) matches %s\n",
			text.OneLine(ids), text.OneLine(strings.Join(names, ", ")))
	}
}

func describeGroup(w io.Writer, g diagnose.Group) {
	fmt.Fprintf(w, "\nno known cause for %s, such as %s\n",
		text.Plural(g.Outcomes, "outcome"), text.OneLine(g.Example.Name()))
	terminal.Reason(w, "  ", g.Example.Reason)
	for _, code := range g.Example.Also {
		fmt.Fprintf(w, "  and then %s\n", text.OneLine(string(code)))
	}
	fmt.Fprintf(w, "  to accept them, add this to %s:\n\n%s\n", diagnose.File, g.Entry)
}
