package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/judge"
	"github.com/thesis/thesis/internal/present/html"
	"github.com/thesis/thesis/internal/present/terminal"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/internal/version"
	"github.com/thesis/thesis/pkg/schema"
)

var _ = register(func(a *app) *cobra.Command {
	var output string
	var all bool
	cmd := &cobra.Command{
		Use:   "report [RUN]",
		Short: "Verify a run, and draw it as one HTML file",
		Long: `Verify a run, and draw it as one HTML file that needs no network.

RUN is a run's name, the folder of a bundle or an exported .tar.zst, and latest by default.
RUN/WORLD shows only that world in full.
It exits 0 whatever the run's verdict, and 2 if the evidence is damaged.`,
		Example: `  thesis report
  thesis report 3fa9c1/world-0007 -o bug.html
  thesis report --all`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if output != "" {
				a.page.reserve(a.log, cmd.CommandPath(), output)
			} else if all {
				output = "thesis-runs.html"
				a.page.invalidate(a.log, cmd.CommandPath(), output)
			}
			switch {
			case all && len(args) > 0:
				return schema.ConfigInvalid.Reason("--all is every run, so it takes no RUN").Try("thesis report --help")
			case output == "-" && (a.json || term.IsTerminal(int(os.Stdout.Fd()))):
				return schema.ConfigInvalid.Reason("a report cannot share standard output with --json or a terminal").
					Try("name a file with -o")
			}
			return a.reading(cmd.Context(), func(c *corpus.Corpus) error {
				if all {
					return a.reportAll(cmd.Context(), c, output)
				}
				return a.reportRun(cmd.Context(), c, append(args, corpus.Latest)[0], output)
			})
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "",
		"the `file` to write, or - for standard output (default: ID.html, or thesis-runs.html)")
	cmd.Flags().BoolVar(&all, "all", false, "draw every run at a glance")
	return cmd
})

// reported is what report prints with --json.
type reported struct {
	Schema string `json:"schema"`
	File   string `json:"file"`
	Bytes  int    `json:"bytes"`
	Run    string `json:"run,omitempty"`
	// RunVerdict is not the command's own.
	RunVerdict string `json:"run_verdict,omitempty"`
}

var reportDocument = declare[reported]("thesis.report/1", "report")

func (a *app) reportAll(ctx context.Context, c *corpus.Corpus, output string) error {
	if err := checkReportFile(output); err != nil {
		return err
	}
	r, err := html.Corpus(ctx, c)
	if err != nil {
		return err
	}
	return a.writeReport(r, reported{File: output})
}

func (a *app) reportRun(ctx context.Context, c *corpus.Corpus, name, output string) error {
	name, world := corpus.CutWorld(name)
	return c.ExamineNamed(name, func(run corpus.Examined) error {
		doc := reported{Run: run.ID, File: cmp.Or(output, strings.TrimSuffix(run.ID+"-"+world, "-")+".html")}
		if err := checkReportFile(doc.File); err != nil {
			return err
		}
		r, err := html.Run(ctx, run.ID, run.Bundle, run.Damage, world)
		if err != nil {
			return err
		}
		if r.Damage == nil {
			doc.RunVerdict = run.Bundle.Verdict.Verdict.String()
		}
		return a.writeReport(r, doc)
	})
}

// writeReport writes a report of damage too, so that no earlier one stays in its place.
func (a *app) writeReport(r html.Report, doc reported) error {
	if err := a.page.write(doc.File, r); err != nil || doc.File == "-" {
		return cmp.Or(err, r.Damage)
	}
	if r.Damage != nil {
		fmt.Fprintf(a.log, "wrote %s, which tells of the damage\n", text.OneLine(doc.File))
		return r.Damage
	}
	doc.Bytes = len(r.HTML)
	return a.show(reportDocument(doc), func(w io.Writer) {
		if fmt.Fprintf(w, "wrote %s", text.OneLine(doc.File)); doc.Run != "" {
			fmt.Fprintf(w, ": %s is %s", doc.Run, doc.RunVerdict)
		}
		fmt.Fprintln(w)
	})
}

// checkReport is the --report of check.
type checkReport struct {
	file string
	// command judges the history again.
	command []string
}

// prepare refuses, before any work, a file that the report must not replace.
func (r *checkReport) prepare(cmd *cobra.Command, dir, history string) error {
	if !cmd.Flags().Changed("report") {
		return nil
	}
	r.command = []string{"thesis", "check", history}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if f.Name != "report" && f.Name != "json" && f.Name != "directory" {
			r.command = append(r.command, "--"+f.Name+"="+f.Value.String())
		}
	})
	switch {
	case r.file == "" || r.file == "-":
		return schema.ConfigInvalid.Reason("--report needs the name of a file").Try("thesis check --help")
	case corpus.SameFile(r.file, history) || corpus.SameFile(r.file, filepath.Join(dir, history)):
		return schema.ConfigInvalid.Reason("--report would replace the history itself").Try("name another file")
	}
	return checkReportFile(r.file)
}

// reportCheck writes the report, if one was asked for. Its failure takes away a
// PASS, and no other verdict.
func (a *app) reportCheck(r checkReport, name, path string, q judge.Question, result checkResult) error {
	if r.file == "" {
		return nil
	}
	page, err := html.Check(html.Checked{
		Name: name, Path: path, Model: result.Model, Command: r.command, Memory: q.MaxMemory,
		Options: q.OracleOptions(),
		Verdict: result.Verdict, Finding: result.Finding, Reasons: result.Reasons, Thesis: version.Build(),
	})
	if err == nil {
		err = a.page.write(r.file, page)
	}
	switch {
	case err == nil:
		fmt.Fprintf(a.log, "wrote %s\n", text.OneLine(r.file))
	case result.Verdict == schema.Pass:
		return err
	default:
		why := schema.ReasonOf(err, schema.HostError)
		terminal.Reason(a.log, "", why)
		a.page.writeFailure(a.log, why)
	}
	return nil
}
