package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/moby/sys/atomicwriter"

	"github.com/thesis/thesis/internal/present/html"
	"github.com/thesis/thesis/pkg/schema"
)

// page is the HTML file that a command owes. Until it is delivered the file says
// why it is not, so no way of ending the command leaves an earlier report there.
type page struct{ command, file string }

// owe takes charge of a file that is missing or an earlier report. Any other may
// have been named by mistake, and only a finished report replaces it.
func (p *page) owe(log io.Writer, command, file string) {
	if _, err := os.Lstat(file); os.IsNotExist(err) && file != "-" && checkReportFile(file) == nil {
		*p = page{command, file}
	}
	p.withdraw(log, command, file)
}

// withdraw takes charge of a file only if it is an earlier report.
func (p *page) withdraw(log io.Writer, command, file string) {
	if file != "-" && html.IsReport(opening(file)) {
		*p = page{command, file}
		p.excuse(log, unfinished(command))
	}
}

// salvage withdraws the report that a command line names though it could not be read.
func (p *page) salvage(log io.Writer, command string, args []string) {
	flags := []string{"--report"}
	if command == "thesis report" {
		flags = []string{"--output", "-o"}
	}
	file, _ := valueIn(args, flags...)
	p.withdraw(log, command, file)
}

// excuse says, in the file that is owed, why it holds no report.
func (p *page) excuse(log io.Writer, why schema.Reason) {
	if p.file == "" {
		return
	}
	absent, err := html.Absent(p.command, why)
	if err == nil && atomicwriter.WriteFile(p.file, absent, 0o644) != nil {
		// On a full disk or in a read-only folder, the file itself may still be written over.
		err = os.WriteFile(p.file, absent, 0o644)
	}
	if err != nil && html.IsReport(opening(p.file)) {
		fmt.Fprintf(log, "%s is an earlier report, and could not be replaced\n", oneLine(p.file))
		p.file = ""
	}
}

// deliver leaves either the whole report or what was there before.
func (p *page) deliver(name string, r html.Report) (err error) {
	if name == "-" {
		_, err = os.Stdout.Write(r.HTML)
	} else {
		err = atomicwriter.WriteFile(name, r.HTML, 0o644)
	}
	if err != nil {
		return fmt.Errorf("writing the report to %s: %w", oneLine(name), err)
	}
	p.file = ""
	return nil
}

// opening returns the first bytes of a regular file, and none of anything else.
func opening(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 512))
	return head
}

// checkReportFile refuses a name under which a report could not be written, or would damage a bundle.
func checkReportFile(name string) error {
	if name == "-" {
		return nil
	}
	dir, err := filepath.Abs(filepath.Dir(name))
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if info, statErr := os.Lstat(name); err != nil || statErr == nil && !info.Mode().IsRegular() {
		return schema.ConfigInvalid.Reason("%s cannot be written as a regular file", oneLine(name)).Try("name a file in a folder that exists")
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		_, err := os.Lstat(filepath.Join(dir, schema.VerdictFile))
		if err == nil && isBundle(dir) || strings.HasSuffix(filepath.ToSlash(dir), "/.prothesis/runs") {
			return schema.ConfigInvalid.Reason("%s is among sealed evidence, which is never edited", oneLine(name)).Try("write it elsewhere")
		}
	}
	return nil
}
