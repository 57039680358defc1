package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/internal/hunt"
	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/internal/text/suggest"
	"github.com/thesis/thesis/pkg/schema"
)

type searchFlags struct {
	worldFlags
	worlds    int
	strategy  string
	keepGoing bool
}

var _ = register(func(a *app) *cobra.Command {
	var f searchFlags
	cmd := &cobra.Command{
		Use:   "search",
		Short: "Look for a bug with generated faults",
		Example: `  thesis search
  thesis search --worlds 500 --parallel 4 --budget 1h --keep-going`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.search(cmd.Context(), f) },
	}
	f.addTo(cmd)
	f.addSeedTo(cmd)
	f.addShardsTo(cmd)
	f.addClusterTo(cmd)
	a.offerReports(cmd)
	cmd.Flags().StringVar(&f.Profile, "profile", project.DefaultProfile, "the `name` of the profile whose client, workload and duration to use")
	cmd.Flags().Var(bounded[int]{&f.worlds, 1, project.MaxWorlds}, "worlds", "how many worlds; fewer than search.worlds can never PASS")
	cmd.Flags().StringVar(&f.strategy, "strategy", "guided", "`guided` or random")
	cmd.Flags().BoolVar(&f.keepGoing, "keep-going", false, "go on after a FAIL, and group the failures into distinct bugs")
	return cmd
})

func (a *app) search(ctx context.Context, f searchFlags) error {
	newStrategy, ok := hunt.Strategies[f.strategy]
	if !ok {
		return schema.ConfigInvalid.Reason("--strategy: unknown strategy %q%s", f.strategy, suggest.For(f.strategy, slices.Sorted(maps.Keys(hunt.Strategies))))
	}
	f.Dir, f.Searching = a.dir, true
	test, err := f.prepare(ctx)
	if err != nil {
		return err
	}
	bounds := test.Project.Search
	worlds := test.Asking(f.worlds, bounds.Worlds)
	space := hunt.Space{
		Planner: test.Planner, Seed: f.seed, Bounds: bounds, Kinds: bounds.FaultKinds(),
		Groups: slices.Sorted(maps.Keys(test.Project.Groups)), Leaderless: !test.Project.KnowsOfALeader(test.Profile),
	}
	if err := space.Check(); err != nil {
		return err
	}
	if f.Elsewhere {
		untaught, err := f.untaught(space, worlds)
		if err != nil {
			return err
		}
		return a.onKubernetes(ctx, errand{f.worldFlags, test, untaught, space.Kinds, !f.keepGoing})
	}
	if f.dryRun {
		return a.printSearch(test, f, space, worlds)
	}
	r, err := a.start(ctx, test, f.worldFlags, "search", worlds)
	if err != nil {
		return err
	}
	space.Kinds = r.Possible(ctx, space.Kinds)
	if r.Whole, err = f.whole(space, worlds); err != nil {
		r.Add(schema.ReasonOf(err, schema.InternalError))
	}
	hunt.Search(ctx, r, newStrategy(space), f.size(worlds), f.keepGoing)
	return a.sealWith(r, searchEpilogue(f.strategy, space.Kinds))
}

func searchEpilogue(strategy string, kinds []string) epilogue {
	return func(s *run.Sealed) (any, func(io.Writer)) {
		doc := struct {
			schema.RunVerdict
			Strategy string          `json:"strategy"`
			Kinds    []string        `json:"kinds"`
			Tried    map[string]int  `json:"tried"`
			Bugs     []hunt.Sighting `json:"bugs"`
		}{s.RunVerdict, strategy, kinds, hunt.Tried(s.Results), hunt.Bugs(s.Worlds)}
		return doc, func(w io.Writer) {
			for _, bug := range doc.Bugs {
				fmt.Fprintf(w, "bug %s, in %s; next: thesis shrink %s/%s --save%s\n",
					oneLine(bug.String()), plural(len(bug.Worlds), "world"), cmp.Or(s.Run, "RUN"), bug.Worlds[0], elsewhere(s.Dir))
			}
			if len(doc.Bugs) == 0 {
				explainCoverage(w, kinds, doc.Tried)
			}
		}
	}
}

func explainCoverage(w io.Writer, kinds []string, tried map[string]int) {
	var met, unmet []string
	for _, kind := range kinds {
		if tried[kind] > 0 {
			met = append(met, fmt.Sprintf("%s %d", kind, tried[kind]))
		} else {
			unmet = append(unmet, kind)
		}
	}
	fmt.Fprintf(w, "faults tried: %s\n", cmp.Or(strings.Join(met, ", "), "none"))
	if len(unmet) > 0 {
		fmt.Fprintf(w, "never tried: %s\n", strings.Join(unmet, ", "))
	}
}

func (f *searchFlags) learns() bool { return f.strategy != "random" }

// untaught returns the worlds that a search would try if none taught it anything.
func (f *searchFlags) untaught(space hunt.Space, n int) (worlds []schema.World, err error) {
	strategy := hunt.Strategies[f.strategy](space)
	worlds = make([]schema.World, n)
	for i := range worlds {
		if worlds[i], err = strategy.World(i + 1); err != nil {
			return nil, err
		}
	}
	return worlds, nil
}

// whole describes a sharded search for its merge.
func (f *searchFlags) whole(space hunt.Space, n int) (whole *schema.Whole, err error) {
	if f.part(n) == nil {
		return whole, nil
	}
	worlds, err := f.untaught(space, n)
	if err != nil {
		return nil, err
	}
	plan, err := planDigest(worlds)
	return &schema.Whole{Plan: plan, Strategy: f.strategy, Kinds: space.Kinds, Adaptive: f.learns()}, err
}

func (a *app) printSearch(test *run.Test, f searchFlags, space hunt.Space, n int) error {
	worlds, err := f.untaught(space, n)
	if err != nil {
		return err
	}
	if f.learns() {
		fmt.Fprintln(a.log, "the real worlds will differ from these, as the search learns")
	}
	return a.printPart(test, f.worldFlags, worlds)
}
