package cli

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/internal/backend/all"
	"github.com/thesis/thesis/internal/present/terminal"
	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/internal/run/doctor"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

var _ = register(func(a *app) *cobra.Command {
	var req run.Request
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Try what a run needs of this host, and say how to mend what is missing",
		Long: `Try what a run needs of this host, and say how to mend what is missing.

It exits 0 if every profile of the project can run here or, outside a project, if any backend can.
Otherwise it exits 2, or 5 for a mistake in the project.`,
		Example: "  thesis doctor\n  thesis doctor --backend docker --profile nightly",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.doctor(cmd.Context(), req) },
	}
	cmd.Flags().StringVar(&req.Backend, "backend", "", "try only `embedded` or docker")
	cmd.Flags().StringVar(&req.Profile, "profile", "",
		"the `name` of the profile that must be able to run (default: every profile)")
	return cmd
})

type doctorResult struct {
	Schema   string         `json:"schema"`
	Verdict  schema.Verdict `json:"verdict"`
	ExitCode int            `json:"exit_code"`
	Probes   []doctor.Probe `json:"probes"`
	// Needs says, for each profile or, outside a project, each backend, whether it can run.
	Needs []readiness `json:"needs"`
}

var doctorDocument = declare[doctorResult]("thesis.doctor/1", "doctor")

type readiness struct {
	Profile string `json:"profile,omitempty"`
	Backend string `json:"backend"`
	Ready   bool   `json:"ready"`
	kinds   []string
	system  system.System
}

func (a *app) doctor(ctx context.Context, req run.Request) error {
	backends := all.Names()
	if req.Backend != "" {
		if _, err := all.Lookup(req.Backend); err != nil {
			return err
		}
		backends = []string{req.Backend}
	}
	needs, err := a.profileNeeds(ctx, req)
	if err != nil {
		return err
	}
	inProject := needs != nil
	for _, name := range backends {
		if !inProject {
			needs = append(needs, readiness{Backend: name})
		}
	}
	doc := doctorResult{Probes: doctor.WithImages(ctx, doctor.Examine(ctx, a.dir, backends)), Needs: needs}
	ready := 0
	for i, n := range needs {
		if !doctor.Ready(doc.Probes, n.Backend, n.kinds) || !doctor.ReadyFor(doc.Probes, n.Backend, n.system) {
			continue
		}
		refusal := doctor.ExamineSystem(ctx, n.Backend, n.system)
		if needs[i].Ready = refusal == nil; needs[i].Ready {
			ready++
		} else if !refusal.Among(doc.Probes) {
			doc.Probes = append(doc.Probes, *refusal)
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if ready == len(needs) || ready > 0 && !inProject {
		doc.Verdict = schema.Pass
	}
	doc.ExitCode = doc.Verdict.ExitCode()
	return a.showVerdict(doc.Verdict, doctorDocument(doc), doc.write)
}

// profileNeeds returns nil outside a project.
func (a *app) profileNeeds(ctx context.Context, req run.Request) (needs []readiness, err error) {
	if found, _ := fs.Glob(os.DirFS(a.dir), "thesis.y*ml"); len(found) == 0 && req.Profile == "" {
		return nil, nil
	}
	p, err := project.Load(a.dir)
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(p.Profiles))
	if req.Profile != "" {
		names = []string{req.Profile}
	}
	for _, name := range names {
		test, err := run.Configure(ctx, run.Request{Dir: a.dir, Profile: name, Backend: req.Backend})
		if err != nil {
			return nil, err
		}
		needs = append(needs, readiness{
			Profile: name, Backend: test.Backend, kinds: test.FaultKinds(), system: test.System,
		})
	}
	return needs, nil
}

func (r doctorResult) write(w io.Writer) {
	rows := terminal.Table(w)
	for _, p := range r.Probes {
		name := strings.TrimSpace(p.Backend + " " + p.Name)
		if p.OK {
			fmt.Fprintf(rows, "ok\t%s\t%s\n", name, text.OneLine(p.Found))
		} else {
			fmt.Fprintf(rows, "MISSING\t%s\t%s\n\t\ttry: %s\n",
				name, text.OneLine(p.Reason.Message), text.OneLine(p.Reason.Hint))
		}
	}
	_ = rows.Flush()
	fmt.Fprintln(w)
	for _, n := range r.Needs {
		who, can := "worlds", "cannot"
		if n.Profile != "" {
			who = "profile " + n.Profile
		}
		if n.Ready {
			can = "can"
		}
		fmt.Fprintf(w, "%s %s run on the %s backend\n", who, can, n.Backend)
	}
}
