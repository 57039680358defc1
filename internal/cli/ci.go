package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/internal/present/ci"
	"github.com/thesis/thesis/internal/present/terminal"
	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

// reportFormat is a flag that names a file for a pipeline's pages.
type reportFormat struct {
	flag, usage string
	render      func(ci.Report) ([]byte, error)
}

var reportFormats = []reportFormat{
	{"junit", "write the outcome to this `file` as JUnit XML", ci.Report.JUnit},
	{"summary", "write the outcome to this `file` as Markdown", ci.Report.Markdown},
}

// reports are the files of --junit and --summary. They hold a failure from the moment
// that the command starts, so no way of ending it leaves an earlier PASS.
type reports struct {
	command string
	files   []reportFile
	runs    []ci.Run
	reasons []schema.Reason
}

type reportFile struct {
	reportFormat
	path string
	// stream is set for a pipe or a terminal, which cannot be written over.
	stream *os.File
}

// offerReports gives a command, whose RunE is set, --junit and --summary. They
// hold its exit code, its error, and each run that sealWith or reports.add saw.
func (a *app) offerReports(cmd *cobra.Command) {
	for _, format := range reportFormats {
		cmd.Flags().String(format.flag, "", format.usage)
	}
	work := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := a.reports.open(cmd.CommandPath(), func(flag string) (string, bool) {
			return cmd.Flag(flag).Value.String(), cmd.Flag(flag).Changed
		})
		if err != nil {
			return err
		}
		return work(cmd, args)
	}
}

// add reports a run under a name that is the same in every build, such as its profile's.
// The epilogue writes what the command tells of it beyond its verdict.
func (r *reports) add(name string, sealed *run.Sealed, epilogue ...func(io.Writer)) {
	r.runs = append(r.runs, ci.Run{
		Name: name, Dir: sealed.Dir, RunVerdict: sealed.RunVerdict, Results: sealed.Results, Epilogue: epilogue,
	})
}

func unfinished(command string) schema.Reason {
	return schema.RunInterrupted.Reason("%s began, and has not finished: it is still running, or was killed", command)
}

// open writes a failing placeholder to each file, so a crash leaves no old PASS.
// It refuses a file that cannot take one.
func (r *reports) open(command string, pathOf func(flag string) (string, bool)) (refusal error) {
	r.command = command
	begun := ci.Outcome(command, schema.Inconclusive, nil, []schema.Reason{unfinished(command)})
	for _, format := range reportFormats {
		path, given := pathOf(format.flag)
		if !given {
			continue
		}
		f := reportFile{reportFormat: format, path: path}
		err := r.check(path)
		if err == nil {
			err = f.open(begun)
		}
		if err != nil {
			why := schema.ConfigInvalid.Reason("--%s %q: %v", f.flag, path, err)
			refusal = cmp.Or[error](refusal, why.Try("name a file of its own that thesis may write"))
			continue
		}
		r.files = append(r.files, f)
	}
	return refusal
}

func (r *reports) check(path string) error {
	switch {
	case path == "" || strings.HasPrefix(path, "-"):
		return errors.New("a file's name must follow the flag")
	case slices.Contains([]string{".yaml", ".yml", ".thesis"}, filepath.Ext(path)),
		filepath.Base(filepath.Dir(path)) == ".prothesis" && filepath.Ext(path) == "":
		return errors.New("that is named like a file of the project, which would be lost")
	}
	for _, other := range r.files {
		if info, err := os.Stat(other.path); err == nil && other.stream == nil && isFile(path, info) {
			return fmt.Errorf("--%s names the same file", other.flag)
		}
	}
	return nil
}

func isFile(path string, want os.FileInfo) bool {
	info, err := os.Stat(path)
	return err == nil && os.SameFile(info, want)
}

func (f *reportFile) open(begun ci.Report) (err error) {
	for _, own := range []*os.File{os.Stdout, os.Stderr} {
		if info, err := own.Stat(); err == nil && isFile(f.path, info) {
			f.stream = own
			return nil
		}
	}
	if info, missing := os.Stat(f.path); missing == nil && !info.Mode().IsRegular() {
		f.stream, err = os.OpenFile(f.path, os.O_WRONLY, 0)
		return err
	}
	return f.write(begun)
}

func (f *reportFile) write(report ci.Report) error {
	data, err := f.render(report)
	if err != nil {
		return err
	}
	if f.stream != nil {
		_, err := f.stream.Write(data)
		return err
	}
	if err := os.MkdirAll(filepath.Dir(f.path), 0o755); err != nil {
		return err
	}
	err = os.WriteFile(f.path, data, 0o644)
	// An earlier report, or this one cut short, may read as a PASS.
	if err != nil && text.IsCIReport(firstBytes(f.path)) && os.Remove(f.path) != nil {
		return fmt.Errorf("%w; an earlier report stays there, and says nothing of this command", err)
	}
	return err
}

// close writes the files, and returns the command's verdict: a PASS that could
// not be written is not one.
func (r *reports) close(log io.Writer, v schema.Verdict) schema.Verdict {
	for i, f := range r.files {
		if err := f.write(ci.Outcome(r.command, v, r.runs, r.reasons)); err != nil {
			why := schema.ReasonOf(fmt.Errorf("--%s: %w", f.flag, err), schema.HostError)
			terminal.Reason(log, "", why)
			r.files, r.reasons = slices.Delete(r.files, i, i+1), append(r.reasons, why)
			return r.close(log, schema.Worst(v, schema.Inconclusive))
		}
	}
	return v
}
