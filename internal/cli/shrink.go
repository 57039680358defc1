package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/corpus/stats"
	"github.com/thesis/thesis/internal/hunt"
	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/pkg/schema"
)

var _ = register(func(a *app) *cobra.Command {
	var f worldFlags
	var save bool
	cmd := &cobra.Command{
		Use:   "shrink WORLD",
		Short: "Reduce a failing world to the least that shows its bug",
		Long: `Reduce a failing world to the least that shows its bug.

It exits 0 when it is done, and 3 with its best so far when the budget ends.`,
		Example: "  thesis shrink latest --save --parallel 4",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.shrink(cmd.Context(), f, args[0], save) },
	}
	f.addTo(cmd)
	cmd.Flags().BoolVar(&save, "save", false, "keep the result in .prothesis/regressions, for thesis regress")
	return cmd
})

// ending is how a command ended whose exit 0 means "done" rather than PASS.
type ending struct {
	ExitCode int             `json:"exit_code"`
	Reasons  []schema.Reason `json:"reasons,omitempty"`
	verdict  schema.Verdict
}

func endedBy(err error) ending {
	if err == nil {
		return ending{verdict: schema.Pass}
	}
	why := schema.ReasonOf(err, schema.HostError)
	return ending{why.Code.Verdict().ExitCode(), []schema.Reason{why}, why.Code.Verdict()}
}

func (e ending) explain(w io.Writer) {
	for _, why := range e.Reasons {
		tell(w, "%s ", e.verdict)
		printReason(w, "", why)
	}
}

type shrunk struct {
	Schema string `json:"schema"`
	ending
	Run string     `json:"run"`
	Bug schema.Bug `json:"bug,omitzero"`
	schema.Rate
	// Name is a world of the run that has this plan and showed the bug.
	Name  string       `json:"name,omitempty"`
	World schema.World `json:"world"`
	Saved string       `json:"saved,omitempty"`
}

// loadFailed is hunt.Load for a command to which any one failure of a run will do.
func (a *app) loadFailed(name string) (hunt.Stored, error) {
	if first := corpus.Open(a.dir).FirstFailed(name); first != name {
		fmt.Fprintf(a.log, "taking %s, the first world of that run that failed\n", first)
		name = first
	}
	return hunt.Load(a.dir, name)
}

func (a *app) shrink(ctx context.Context, f worldFlags, name string, save bool) error {
	stored, err := a.loadFailed(name)
	if err != nil {
		return err
	}
	test, err := a.prepareStored(ctx, f, stored.World)
	if err != nil {
		return err
	}
	if f.seed = stored.World.Seed; f.dryRun {
		return a.printPlan(test, f.seed, []schema.World{stored.World})
	}
	test.Narrowed = append(test.Narrowed, "shrink chose the worlds")
	r, err := a.start(ctx, test, f, "shrink", 0)
	if err != nil {
		return err
	}
	prover := &hunt.Prover{Run: r, Bug: stored.Bug}
	best, stopped := hunt.Shrink(ctx, prover.Trials, stored.World, r.Note)
	sealed, err := r.Seal()
	doc := shrunk{Schema: "thesis.shrink/1", Run: sealed.Run, Bug: prover.Bug, Rate: best.Rate, World: best.World, Name: witnessOf(sealed, best.World, prover.Bug)}
	if save && best.Reproduced > 0 {
		var failed error
		doc.Saved, failed = hunt.Save(test.Project.Dir, schema.Regression{Bug: prover.Bug, Rate: best.Rate, System: sealed.System, World: best.World})
		err = errors.Join(err, failed)
	}
	doc.ending = endedBy(errors.Join(err, stopped))
	return a.conclude(doc.verdict, doc, func(w io.Writer) { doc.explain(w, stored.World, elsewhere(sealed.Dir)) })
}

func witnessOf(sealed *run.Sealed, w schema.World, bug schema.Bug) string {
	plan, _ := schema.Canonical(w)
	for _, o := range sealed.Worlds {
		if o.World == schema.Sum(plan) && hunt.RateOf(bug, o).Reproduced > 0 {
			return sealed.Run + "/" + o.Name
		}
	}
	return ""
}

func (s shrunk) explain(w io.Writer, was schema.World, where string) {
	s.ending.explain(w)
	if s.Reproduced == 0 {
		return
	}
	size := func(of schema.World) string {
		faults := plural(len(of.Faults), "fault")
		if of.Scenario != nil {
			faults = "the whole of " + oneLine(of.Scenario.File)
		}
		return fmt.Sprintf("%s, %s of load, %s, %s", faults, of.Duration, plural(of.Workload.Clients, "client"), plural(of.Workload.Keys, "key"))
	}
	fmt.Fprintf(w, "\n%s shows in %s with %s\n", oneLine(s.Bug.String()), stats.Describe(s.Reproduced, s.Trials), size(s.World))
	for _, f := range s.World.Faults {
		fmt.Fprintf(w, "  %s\n", describeFault(f))
	}
	fmt.Fprintf(w, "it had %s\nreplay it: thesis replay %s%s\n", size(was), s.Name, where)
	if s.Saved != "" {
		fmt.Fprintf(w, "saved %s; commit it, and gate on: thesis regress%s\n", nearby(s.Saved), where)
	}
}
