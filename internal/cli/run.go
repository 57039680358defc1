package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/pkg/schema"
)

const maxParallel = 256

// worldFlags are those of every command that runs worlds.
type worldFlags struct {
	run.Request
	seed     int64
	parallel int
	budget   time.Duration
	dryRun   bool
	shard    shardFlag
	cluster  clusterFlags
}

func (f *worldFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(bounded[int]{&f.parallel, 1, maxParallel}, "parallel", "how many worlds to run at a time (default 1)")
	flags.Var(duration{&f.budget}, "budget", "the time for the whole run (default: the profile's)")
	flags.StringVar(&f.Backend, "backend", "", "`embedded` or docker (default: embedded, where it can run)")
	flags.BoolVar(&f.Unlocked, "unlocked", false, "skip the lock; the run can FAIL but never PASS")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the plan, and change nothing")
}

// addSeedTo is for the commands that plan new worlds.
func (f *worldFlags) addSeedTo(cmd *cobra.Command) {
	cmd.Flags().Var(bounded[int64]{&f.seed, 0, schema.MaxInt}, "seed", "the seed from which the worlds are planned (default: a fresh one)")
	cmd.PreRun = func(cmd *cobra.Command, _ []string) {
		if !cmd.Flags().Changed("seed") {
			f.seed = rand.Int64N(1 << 32)
		}
	}
}

var _ = register(func(a *app) *cobra.Command {
	var f worldFlags
	var worlds int
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run a profile's worlds, judge them, and seal the evidence",
		Example: `  thesis run
  thesis run --profile serializable --seed 7 --worlds 20 --parallel 4
  thesis run --fault 'proc.kill(role:leader)@1s..2s'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.run(cmd.Context(), f, worlds) },
	}
	f.addTo(cmd)
	f.addSeedTo(cmd)
	f.addShardsTo(cmd)
	f.addClusterTo(cmd)
	a.offerReports(cmd)
	cmd.Flags().StringVar(&f.Profile, "profile", project.DefaultProfile, "the profile's `name`")
	cmd.Flags().Var(bounded[int]{&worlds, 1, project.MaxWorlds}, "worlds", "how many worlds; fewer than the profile's can never PASS")
	cmd.Flags().StringArrayVar(&f.Faults, "fault", nil, "a `fault` in place of the profile's, repeatable; the run can never PASS")
	return cmd
})

func (a *app) run(ctx context.Context, f worldFlags, asked int) error {
	f.Dir = a.dir
	test, err := f.prepare(ctx)
	if err != nil {
		return err
	}
	worlds, err := test.Worlds(f.seed, asked)
	if err != nil {
		return err
	}
	if f.Elsewhere {
		return a.onKubernetes(ctx, errand{worldFlags: f, test: test, worlds: worlds, kinds: test.FaultKinds()})
	}
	if f.dryRun {
		return a.printPart(test, f, worlds)
	}
	whole, err := f.whole(worlds)
	if err != nil {
		return err
	}
	r, err := a.start(ctx, test, f, "run", len(worlds))
	if err != nil {
		return err
	}
	r.Whole = whole
	r.PlayAll(ctx, f.share(worlds))
	return a.sealWith(r, runEpilogue)
}

// epilogue gives a command's JSON and its last lines.
type epilogue func(*run.Sealed) (any, func(io.Writer))

func runEpilogue(s *run.Sealed) (any, func(io.Writer)) { return s.RunVerdict, func(io.Writer) {} }

// start begins a run of some number of worlds, or 0 if that is not known.
func (a *app) start(ctx context.Context, test *run.Test, f worldFlags, command string, worlds int) (*run.Run, error) {
	observer := a.progress()
	observer.planned = worlds
	observer.Note(headline(test, f, worlds))
	return test.Start(ctx, run.Options{
		Command: command, Seed: f.seed, Planned: f.size(worlds), Shard: f.part(worlds), Parallel: f.parallel,
		Budget: cmp.Or(f.budget, test.Profile.Budget.D()), Observer: observer,
	})
}

func headline(test *run.Test, f worldFlags, worlds int) string {
	count := "worlds"
	if worlds > 0 {
		count = plural(worlds, "world")
	}
	if shard := f.part(worlds); shard != nil {
		count = fmt.Sprintf("shard %s, with %d of %s,", shard, shard.Size(), count)
	}
	return fmt.Sprintf("profile %s, seed %d: %s on the %s backend", test.Profile.Name, f.seed, count, test.Backend)
}

// sealWith ends a run, and the command with it.
func (a *app) sealWith(r *run.Run, more epilogue) error {
	sealed, err := r.Seal()
	return a.tell(sealed, err, more)
}

// tell ends the command with a run, whose sealing gave err. Without its bundle a
// PASS has no proof, but a violation that was seen is still told.
func (a *app) tell(sealed *run.Sealed, err error, more epilogue) error {
	doc, text := more(sealed)
	a.reports.add(sealed.Profile, sealed, text)
	if err != nil {
		if err = fmt.Errorf("sealing the evidence: %w", err); sealed.Verdict != schema.Fail {
			return err
		}
		printReason(a.log, "", schema.ReasonOf(err, schema.HostError))
	}
	return a.conclude(sealed.Verdict, doc, func(w io.Writer) {
		explainRun(w, sealed.RunVerdict, sealed.Results)
		if err == nil {
			fmt.Fprintf(w, "evidence: %s\n", nearby(sealed.Dir))
		}
		if err == nil && sealed.Verdict == schema.Fail {
			fmt.Fprintf(w, "to see it drawn: thesis report %s%s\n", sealed.Run, elsewhere(sealed.Dir))
		}
		text(w)
	})
}

const nothingProven = "dry run: nothing was started, so nothing is proven"

func describeFault(f schema.Fault) string {
	return fmt.Sprintf("%s  on %s", f, cmp.Or(strings.Join(f.Services, ", "), "whichever node has that role then"))
}

type plannedWorld struct {
	Name   string        `json:"name"`
	Digest schema.Digest `json:"world"`
	Plan   schema.World  `json:"plan"`
}

func (a *app) printPlan(test *run.Test, seed int64, worlds []schema.World) error {
	return a.printPart(test, worldFlags{seed: seed}, worlds)
}

// printPart prints those of a run's worlds that would be played here.
func (a *app) printPart(test *run.Test, f worldFlags, worlds []schema.World) error {
	planned := []plannedWorld{}
	for i, w := range worlds {
		if shard := f.part(len(worlds)); shard != nil && !shard.Owns(schema.WorldDir(i+1)) {
			continue
		}
		data, err := schema.Canonical(w)
		if err != nil {
			return err
		}
		planned = append(planned, plannedWorld{schema.WorldDir(i + 1), schema.Sum(data), w})
	}
	doc := map[string]any{
		"schema": "thesis.plan/1", "profile": test.Profile.Name, "seed": f.seed, "backend": test.Backend,
		"narrowed": append([]string{}, test.Narrowed...), "worlds": planned,
	}
	return a.print(doc, func(w io.Writer) {
		fmt.Fprintln(w, headline(test, f, len(worlds)))
		for _, p := range planned {
			fmt.Fprintf(w, "%s  %s  %s of %s by %d clients\n", p.Name, p.Digest.Short(), p.Plan.Duration, p.Plan.Workload.Type, p.Plan.Workload.Clients)
			for _, f := range p.Plan.Faults {
				fmt.Fprintf(w, "  %s\n", describeFault(f))
			}
			if s := p.Plan.Scenario; s != nil {
				fmt.Fprintf(w, "  the scenario %s, which chooses its faults as it runs\n", oneLine(s.File))
			}
		}
		for _, why := range test.Narrowed {
			fmt.Fprintf(w, "it could not PASS: %s\n", why)
		}
		fmt.Fprintln(w, nothingProven)
	})
}
