package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/pkg/schema"
)

func (a *app) runsExport() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:     "export [RUN]",
		Short:   "Verify a run, and write it as one .tar.zst",
		Example: "  thesis runs export latest -o evidence.tar.zst",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.reading(cmd.Context(), func(c *corpus.Corpus) error {
				return a.exportRun(c, append(args, corpus.Latest)[0], output)
			})
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "",
		"the `file` to write, or - for standard output (default: ID.tar.zst)")
	return cmd
}

type runExported struct {
	Schema string `json:"schema"`
	Run    string `json:"run"`
	File   string `json:"file"`
}

var runsExportDocument = declare[runExported]("thesis.runs-export/1", "runs export")

func (a *app) exportRun(c *corpus.Corpus, name, output string) error {
	if output == "-" && (a.json || term.IsTerminal(int(os.Stdout.Fd()))) {
		return schema.ConfigInvalid.Reason("an archive cannot share standard output with --json or a terminal").
			Try("name a file with -o")
	}
	b, err := c.Bundle(name)
	if err != nil {
		return err
	}
	if output == "-" {
		return b.Export(os.Stdout)
	}
	output = cmp.Or(output, b.ID+".tar.zst")
	if err := b.ExportFile(output); err != nil {
		return err
	}
	return a.show(runsExportDocument(runExported{Run: b.ID, File: output}), func(w io.Writer) {
		fmt.Fprintf(w, "wrote %s to %s\n", b.ID, output)
	})
}

type runsImported struct {
	Schema string        `json:"schema"`
	Runs   []importedRun `json:"runs"`
}

type importedRun struct {
	Run    string              `json:"run"`
	File   string              `json:"file"`
	Result corpus.ImportResult `json:"arrival"`
}

var runsImportDocument = declare[runsImported]("thesis.runs-import/1", "runs import")

func (a *app) runsImport() *cobra.Command {
	limit := new(corpus.DefaultImportLimit)
	cmd := &cobra.Command{
		Use:     "import FILE…",
		Short:   "Verify exported runs, and add them to this project",
		Example: "  thesis runs import evidence.tar.zst",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, files []string) error {
			var runs []importedRun
			for _, file := range files {
				id, result, err := a.importRun(cmd.Context(), file, *limit)
				if err != nil {
					return fmt.Errorf("%s: %w", file, err)
				}
				a.say("%s: %s\n", id, importWords[result])
				runs = append(runs, importedRun{id, file, result})
			}
			return a.show(runsImportDocument(runsImported{Runs: runs}), func(io.Writer) {})
		},
	}
	cmd.Flags().Var(optional[corpus.Size, *corpus.Size]{&limit, "size"}, "max-size",
		"refuse an archive that expands past this")
	return cmd
}

var importWords = map[corpus.ImportResult]string{
	corpus.Added: "imported", corpus.Present: "already here",
	corpus.Restored: "restored from the trash", corpus.Repaired: "repaired from this copy",
}

func (a *app) importRun(ctx context.Context, file string, limit corpus.Size) (string, corpus.ImportResult, error) {
	in := os.Stdin
	if file != "-" {
		var err error
		if in, err = os.Open(file); err != nil {
			return "", "", schema.ConfigInvalid.Reason("%v", err)
		}
		defer in.Close()
	}
	if info, err := in.Stat(); err == nil && info.IsDir() {
		return "", "", schema.ConfigInvalid.Reason("it is a folder").
			Try("give a .tar.zst, as `thesis runs export` or `tar --zstd` writes")
	}
	return corpus.Open(a.dir).Import(ctx, in, limit, a.waiting)
}
