package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/present"
	"github.com/thesis/thesis/internal/present/terminal"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

var _ = register(func(a *app) *cobra.Command {
	return group("runs", "List, verify, count, pin and carry the sealed runs",
		a.runsList(), a.runsShow(), a.runsVerify(), a.runsStats(), a.runsPin(), a.runsUnpin(), a.runsExport(),
		a.runsImport())
})

func (a *app) runsList() *cobra.Command {
	var filter runFilter
	var all bool
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the runs, oldest first",
		Example: "  thesis runs list --verdict fail --since 7d",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.listRuns(cmd.Context(), filter, all) },
	}
	filter.addTo(cmd)
	cmd.Flags().StringSliceVar(&filter.verdicts, "verdict", nil, "only runs with this `verdict`, repeatable")
	cmd.Flags().BoolVar(&all, "all", false, "also the runs that were pruned")
	return cmd
}

type listedRun struct {
	corpus.Entry
	Pinned bool `json:"pinned"`
}

type runsListed struct {
	Schema   string           `json:"schema"`
	Runs     []listedRun      `json:"runs"`
	Unsealed []corpus.Attempt `json:"unsealed"`
}

var runsListDocument = declare[runsListed]("thesis.runs-list/1", "runs list")

func (a *app) listRuns(ctx context.Context, filter runFilter, all bool) error {
	wanted, err := filter.compile()
	if err != nil {
		return err
	}
	runs := []listedRun{}
	var unsealed []corpus.Attempt
	err = a.reading(ctx, func(c *corpus.Corpus) error {
		pins, err := c.Pins()
		if err != nil {
			return err
		}
		if unsealed, err = c.Attempts(); err != nil {
			return err
		}
		x, err := c.Index()
		if err != nil {
			return err
		}
		for _, e := range x.Runs {
			if _, pinned := pins[e.ID]; wanted(e.Summary) && (all || !e.Pruned()) {
				runs = append(runs, listedRun{e, pinned})
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	unsealed = slices.DeleteFunc(unsealed, func(live corpus.Attempt) bool {
		return len(filter.verdicts) > 0 ||
			!wanted(&schema.Summary{Profile: live.Run.Profile, Started: live.Run.Started})
	})
	return a.show(runsListDocument(runsListed{Runs: runs, Unsealed: unsealed}), func(w io.Writer) {
		if len(runs)+len(unsealed) == 0 {
			fmt.Fprintln(w, "no runs")
			return
		}
		t := terminal.Table(w)
		fmt.Fprintln(t, "run\tstarted\tverdict\tprofile\tseed\tworlds\tnotes")
		for _, r := range runs {
			if r.Summary == nil {
				fmt.Fprintf(t, "%s\t\t\t\t\t\tdamaged\n", text.OneLine(r.ID))
				continue
			}
			fmt.Fprintf(t, "%s\t%s\t%s\t%s\t%d\t%d\t%s\n",
				r.ID, utc(r.Started), r.Verdict, text.OneLine(r.Profile), r.Seed, len(r.Worlds), r.notes())
		}
		for _, live := range unsealed {
			fmt.Fprintf(t, ".live/%s\t%s\t\t%s\t%d\t\t%s\n", text.OneLine(live.Name), utc(live.Run.Started),
				text.OneLine(live.Run.Profile), live.Run.Seed, live.State)
		}
		_ = t.Flush()
	})
}

// notes says what made a run and where it is, unless as usual, and why it did not pass.
func (r listedRun) notes() string {
	var notes []string
	if r.Command != "run" && r.Command != "" {
		notes = append(notes, "by "+r.Command)
	}
	if r.Shard != nil {
		notes = append(notes, "shard "+r.Shard.String())
	}
	if r.Merged > 0 {
		notes = append(notes, "merged from "+text.Plural(r.Merged, "shard"))
	}
	if r.Place != corpus.Stored {
		notes = append(notes, string(r.Place))
	}
	if r.Pinned {
		notes = append(notes, "pinned")
	}
	for _, bug := range r.Bugs() {
		notes = append(notes, bug.String())
	}
	codes := slices.Clone(r.Reasons)
	for _, w := range r.Worlds {
		if !w.Verdict.IsTrial() {
			codes = append(codes, w.Reasons[:min(1, len(w.Reasons))]...)
		}
	}
	slices.Sort(codes)
	for _, code := range slices.Compact(codes) {
		notes = append(notes, string(code))
	}
	return text.OneLine(strings.Join(notes, ", "))
}

func (a *app) runsShow() *cobra.Command {
	return &cobra.Command{
		Use:     "show [RUN]",
		Short:   "Verify one run, and tell where it came from and what it found",
		Example: "  thesis runs show latest\n  thesis runs show 3fa9c1 --json",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.reading(cmd.Context(), func(c *corpus.Corpus) error {
				return a.showRun(c, append(args, corpus.Latest)[0])
			})
		},
	}
}

type shownRun struct {
	Schema string `json:"schema"`
	listedRun
	Slim bool `json:"slim"`
	// A pruned run has neither its run.json nor its verdict.json.
	Provenance *schema.Run        `json:"provenance,omitempty"`
	Outcome    *schema.RunVerdict `json:"outcome,omitempty"`
}

var runsShowDocument = declare[shownRun]("thesis.runs-show/1", "runs show")

func (a *app) showRun(c *corpus.Corpus, name string) error {
	e, err := c.Resolve(name)
	if err != nil {
		return err
	}
	pins, err := c.Pins()
	if err != nil {
		return err
	}
	doc := shownRun{listedRun: listedRun{Entry: e}}
	_, doc.Pinned = pins[e.ID]
	if e.Pruned() {
		if e.Summary == nil {
			return e.Available()
		}
		return a.show(runsShowDocument(doc), func(w io.Writer) {
			doc.describe(w)
			fmt.Fprintf(w, "\n%s, says the journal; %v\n", e.Verdict, e.Available())
		})
	}
	b, damage := c.Examine(e, corpus.Thorough)
	if len(damage) > 0 {
		return damage[0].Reason(e.ID)
	}
	doc.Slim, doc.Provenance, doc.Outcome = b.Slim(), &b.Run, &b.Verdict
	results := make([]schema.Result, len(b.Verdict.Worlds))
	for i, outcome := range b.Verdict.Worlds {
		if results[i], err = b.Result(outcome.Name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		results[i].Outcome = outcome
	}
	return a.show(runsShowDocument(doc), func(w io.Writer) {
		doc.describe(w)
		terminal.Run(w, b.Verdict, results)
		fmt.Fprintf(w, "evidence: %s, verified", terminal.Path(b.Dir))
		if doc.Slim {
			fmt.Fprint(w, "; its logs and histories were removed")
		}
		fmt.Fprintln(w)
	})
}

func (r shownRun) describe(w io.Writer) {
	t := terminal.Table(w)
	fmt.Fprintf(t, "run\t%s\nbundle_sha\t%s\n", r.ID, r.BundleSHA)
	fmt.Fprintf(t, "started\t%s, by thesis %s\nprofile\t%s, seed %d\n",
		utc(r.Started), text.OneLine(r.Command), text.OneLine(r.Profile), r.Seed)
	fmt.Fprintf(t, "lock\t%s\nsystem\t%s\n", r.Lock.Short(), r.System.Short())
	if p := r.Provenance; p != nil {
		for _, service := range p.System.Services {
			fmt.Fprintf(t, "  %s\t%s  %s\n",
				text.OneLine(service.Name), service.Digest.Short(), text.OneLine(service.Source))
		}
		for _, shard := range p.Merged {
			fmt.Fprintf(t, "shard %s\t%s\n", shard.Shard, text.OneLine(shard.Run))
		}
		fmt.Fprintf(t, "oracle\t%s\n", p.Oracle.SHA256.Short())
		fmt.Fprintf(t, "thesis\t%s (commit %s, %s)\n", text.OneLine(p.Thesis.Version),
			text.OneLine(cmp.Or(p.Thesis.Commit, "unknown")), text.OneLine(p.Thesis.Platform))
	}
	if notes := r.notes(); notes != "" {
		fmt.Fprintf(t, "notes\t%s\n", notes)
	}
	fmt.Fprintln(t)
	for _, world := range r.Worlds {
		fmt.Fprintf(t, "%s\t%s\t%s\t%s\n",
			text.OneLine(world.Name), world.World.Short(), world.Verdict, present.Ops(world.Ops))
	}
	_ = t.Flush()
}

func (a *app) runsPin() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:     "pin RUN…",
		Short:   "Keep runs from being pruned",
		Example: `  thesis runs pin latest --reason "first sight of the stale read"`,
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error {
			return a.editPins(cmd.Context(), names, "pinned", func(o *corpus.Owner, name string) (string, bool, error) {
				return o.Pin(name, reason)
			})
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "a note to keep beside the id")
	return cmd
}

func (a *app) runsUnpin() *cobra.Command {
	return &cobra.Command{
		Use:     "unpin RUN…",
		Short:   "Let runs be pruned again",
		Example: "  thesis runs unpin r_2026_12_25_3fa9c1d20b7e",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error {
			return a.editPins(cmd.Context(), names, "unpinned", (*corpus.Owner).Unpin)
		},
	}
}

type pinsEdited struct {
	Schema string      `json:"schema"`
	Runs   []editedPin `json:"runs"`
}

type editedPin struct {
	Run     string `json:"run"`
	Pinned  bool   `json:"pinned"`
	Changed bool   `json:"changed"`
}

var runsPinDocument = declare[pinsEdited]("thesis.runs-pin/1", "runs pin|unpin")

type pinEdit func(o *corpus.Owner, name string) (id string, changed bool, err error)

func (a *app) editPins(ctx context.Context, names []string, done string, edit pinEdit) error {
	var runs []editedPin
	err := a.owning(ctx, func(o *corpus.Owner) error {
		for _, name := range names {
			id, changed, err := edit(o, name)
			if err != nil {
				return err
			}
			runs = append(runs, editedPin{id, done == "pinned", changed})
			if changed {
				a.say("%s is now %s; commit %s\n", id, done, corpus.PinsFile)
			} else {
				a.say("%s was already %s\n", id, done)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return a.show(runsPinDocument(pinsEdited{Runs: runs}), func(io.Writer) {})
}

// say tells of a step as it is done, so that it is known even if a later one
// fails. With --json it is progress.
func (a *app) say(format string, args ...any) { fmt.Fprintf(a.steps(), format, args...) }

func (a *app) steps() io.Writer {
	if a.json {
		return a.log
	}
	return a.out
}
