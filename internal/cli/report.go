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
	"github.com/thesis/thesis/internal/present/html"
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
				a.page.owe(a.log, cmd.CommandPath(), output)
			} else if all {
				output = "thesis-runs.html"
				a.page.withdraw(a.log, cmd.CommandPath(), output)
			}
			switch {
			case all && len(args) > 0:
				return schema.ConfigInvalid.Reason("--all is every run, so it takes no RUN").Try("thesis report --help")
			case output == "-" && (a.json || term.IsTerminal(int(os.Stdout.Fd()))):
				return schema.ConfigInvalid.Reason("a report cannot share standard output with --json or a terminal").Try("name a file with -o")
			}
			return a.reading(cmd.Context(), func(c *corpus.Corpus) error {
				if all {
					return a.reportAll(cmd.Context(), c, output)
				}
				return a.reportRun(cmd.Context(), c, append(args, corpus.Latest)[0], output)
			})
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `file` to write, or - for standard output (default: ID.html, or thesis-runs.html)")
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

func (a *app) reportAll(ctx context.Context, c *corpus.Corpus, output string) error {
	if err := checkReportFile(output); err != nil {
		return err
	}
	r, err := html.Corpus(ctx, c)
	if err != nil {
		return err
	}
	return a.deliver(r, reported{File: output})
}

func (a *app) reportRun(ctx context.Context, c *corpus.Corpus, name, output string) error {
	name, world := cutWorld(name)
	if strings.HasSuffix(name, ".tar.zst") {
		dir, err := os.MkdirTemp("", "thesis-report-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if name, err = unpackExport(name, dir); err != nil {
			return err
		}
	}
	id, b, damage, err := examineNamed(c, name)
	if err != nil {
		return err
	}
	doc := reported{Run: id, File: cmp.Or(output, strings.TrimSuffix(id+"-"+world, "-")+".html")}
	if err := checkReportFile(doc.File); err != nil {
		return err
	}
	r, err := html.Run(ctx, id, b, damage, world)
	if err != nil {
		return err
	}
	if r.Damage == nil {
		doc.RunVerdict = b.Verdict.Verdict.String()
	}
	return a.deliver(r, doc)
}

// unpackExport returns the folder, under dir, of the bundle in an exported run.
func unpackExport(file, dir string) (string, error) {
	in, err := os.Open(file)
	if err != nil {
		return "", schema.ConfigInvalid.Reason("%v", err)
	}
	defer in.Close()
	b, err := corpus.Extract(in, dir, corpus.DefaultImportLimit)
	if err != nil {
		return "", fmt.Errorf("%s: %w", oneLine(file), err)
	}
	return b.Dir, nil
}

// cutWorld parts RUN/WORLD, however a shell completed it.
func cutWorld(name string) (run, world string) {
	name = strings.TrimSuffix(strings.TrimRight(filepath.ToSlash(name), "/"), "/"+schema.WorldFile)
	if i := strings.LastIndexByte(name, '/'); i > 0 && strings.HasPrefix(name[i+1:], "world-") && !isBundle(name) {
		return name[:i], name[i+1:]
	}
	return name, ""
}

func isBundle(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, schema.ManifestFile))
	return err == nil
}

// examineNamed verifies a run of the corpus, or else the bundle in some other
// folder, such as one that a pipeline kept.
func examineNamed(c *corpus.Corpus, name string) (id string, b *corpus.Bundle, damage []corpus.Damage, err error) {
	e, err := c.Resolve(name)
	if err == nil {
		err = e.Available()
	}
	if isBundle(name) && (err != nil || !sameFile(name, filepath.Join(c.Dir(), e.ID))) {
		return corpus.ExamineFolder(name)
	}
	if err != nil {
		return "", nil, nil, err
	}
	b, damage = c.Examine(e, corpus.Thorough)
	return e.ID, b, damage, nil
}

func sameFile(a, b string) bool {
	one, errA := os.Stat(a)
	other, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(one, other)
}

// deliver writes a report of damage too, so that no earlier one stays in its place.
func (a *app) deliver(r html.Report, doc reported) error {
	if err := a.page.deliver(doc.File, r); err != nil || doc.File == "-" {
		return cmp.Or(err, r.Damage)
	}
	if r.Damage != nil {
		fmt.Fprintf(a.log, "wrote %s, which tells of the damage\n", oneLine(doc.File))
		return r.Damage
	}
	doc.Schema, doc.Bytes = "thesis.report/1", len(r.HTML)
	return a.print(doc, func(w io.Writer) {
		if fmt.Fprintf(w, "wrote %s", oneLine(doc.File)); doc.Run != "" {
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
	case sameFile(r.file, history) || sameFile(r.file, filepath.Join(dir, history)):
		return schema.ConfigInvalid.Reason("--report would replace the history itself").Try("name another file")
	}
	return checkReportFile(r.file)
}

// reportCheck writes the report, if one was asked for. Its failure takes away a
// PASS, and no other verdict.
func (a *app) reportCheck(r checkReport, name, path string, memory byteSize, result checkResult) error {
	if r.file == "" {
		return nil
	}
	page, err := html.Check(html.Checked{
		Name: name, Path: path, Model: result.Model, Command: r.command, Memory: int64(memory),
		Verdict: result.Verdict, Finding: result.Finding, Reasons: result.Reasons, Thesis: version.Build(),
	})
	if err == nil {
		err = a.page.deliver(r.file, page)
	}
	switch {
	case err == nil:
		fmt.Fprintf(a.log, "wrote %s\n", oneLine(r.file))
	case result.Verdict == schema.Pass:
		return err
	default:
		why := schema.ReasonOf(err, schema.HostError)
		printReason(a.log, "", why)
		a.page.excuse(a.log, why)
	}
	return nil
}
