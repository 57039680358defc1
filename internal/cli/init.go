package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/internal/present/terminal"
	"github.com/thesis/thesis/internal/project/scaffold"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

var _ = register(func(a *app) *cobra.Command {
	var example string
	var types, dryRun bool
	cmd := &cobra.Command{
		Use:     "init [--example NAME | --types]",
		Short:   "Start a project, beside a Compose file or from an example",
		Example: "  thesis init\n  thesis init --example etcd -C etcd-test\n  thesis init --types",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if types && cmd.Flags().Changed("example") {
				return schema.ConfigInvalid.Reason("--types and --example cannot be given together").
					Try("run init once with each")
			} else if types {
				return a.initTypes(dryRun)
			} else if cmd.Flags().Changed("example") {
				return a.initExample(example, dryRun)
			}
			return a.initBeside(cmd.Context(), dryRun)
		},
	}
	cmd.Flags().StringVar(&example, "example", "", "write a ready, locked project with this `name`")
	cmd.Flags().BoolVar(&types, "types", false,
		"write only "+scaffold.TypesFile+", which tells editors what a scenario can call")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list the files, and write nothing")
	return cmd
})

type initResult struct {
	Schema string   `json:"schema"`
	DryRun bool     `json:"dry_run"`
	Files  []string `json:"files"`
	// proposal is set beside a Compose file.
	*proposal
}

type proposal struct {
	// Kind is "store" or "application". The nodes of an application are its front door, and its client is empty.
	Kind   scaffold.Kind `json:"kind"`
	Nodes  []string      `json:"nodes"`
	Client string        `json:"client"`
	Port   int           `json:"port,omitempty"`
	// Driver and Promises are names, and Faults are those of the default profile.
	Driver   string   `json:"driver,omitempty"`
	Promises []string `json:"promises,omitempty"`
	Faults   []string `json:"faults"`
	// Review has a sentence for each guess.
	Review []string `json:"review,omitempty"`
	// Refusal is why a run would not start yet.
	Refusal *schema.Reason `json:"refusal,omitempty"`
}

var initDocument = declare[initResult]("thesis.init/1", "init")

// showInit lists the files, and then writes what comes next.
func (a *app) showInit(r initResult, next func(io.Writer)) error {
	return a.show(initDocument(r), func(w io.Writer) {
		for _, name := range r.Files {
			fmt.Fprintln(w, doneOrWould(r.DryRun, "wrote", "write"), filepath.Join(a.dir, name))
		}
		next(w)
	})
}

func (a *app) initExample(name string, dryRun bool) error {
	files, err := scaffold.WriteExample(a.dir, name, dryRun)
	if err != nil {
		return err
	}
	return a.showInit(initResult{DryRun: dryRun, Files: files}, func(w io.Writer) {
		fmt.Fprintln(w, "next, in that folder: thesis run")
	})
}

func (a *app) initTypes(dryRun bool) error {
	if err := scaffold.WriteTypes(a.dir, dryRun); err != nil {
		return err
	}
	return a.showInit(initResult{DryRun: dryRun, Files: []string{scaffold.TypesFile}}, func(w io.Writer) {
		fmt.Fprintf(w, "begin a scenario with:\n  // @ts-check\n  /// <reference path=%q />\n", scaffold.TypesFile)
	})
}

func (a *app) initBeside(ctx context.Context, dryRun bool) error {
	p, refusal, err := scaffold.WriteProposal(ctx, a.dir, dryRun)
	if err != nil {
		return err
	}
	r := initResult{DryRun: dryRun, Files: slices.Sorted(maps.Keys(p.Files))}
	r.proposal = &proposal{p.Kind, p.Nodes, p.Client, p.Port, p.Driver, p.Promises, p.Faults, p.Review, refusal}
	return a.showInit(r, r.describeProposal)
}

func (r initResult) describeProposal(w io.Writer) {
	port := ""
	if r.Port != 0 {
		port = fmt.Sprint(", on port ", r.Port)
	}
	fmt.Fprintf(w, "\nnodes:  %s\n", strings.Join(r.Nodes, ", "))
	if r.Kind == scaffold.Application {
		fmt.Fprintf(w, "driver: %s\n", text.OneLine(r.Driver))
	} else {
		fmt.Fprintf(w, "client: %s%s\n", r.Client, port)
	}
	fmt.Fprintf(w, "faults: %s\n\nthese are guesses:\n", strings.Join(r.Faults, "\n        "))
	for _, guess := range r.Review {
		fmt.Fprintln(w, "check: ", guess)
	}
	if r.Refusal != nil {
		fmt.Fprintln(w, "\nmend this before a run:")
		terminal.Reason(w, "  ", *r.Refusal)
	}
	if !r.DryRun {
		fmt.Fprint(w, `
next, in that folder: read thesis.yaml, and then
  thesis oracles lock --reason "first lock"
  thesis run --profile smoke
  thesis run

to run tests that you already have under faults instead: thesis try -- COMMAND
`)
	}
}
