package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/moby/sys/atomicwriter"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/present/html"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

// page is the HTML file that a command is to write. Until the report is written the file says why there is none,
// so no way of ending the command leaves an earlier report there.
type page struct{ command, file string }

// reserve takes charge of a file that is missing or an earlier report. Any other may
// have been named by mistake, and only a finished report replaces it.
func (p *page) reserve(log io.Writer, command, file string) {
	if _, err := os.Lstat(file); os.IsNotExist(err) && file != "-" && checkReportFile(file) == nil {
		*p = page{command, file}
	}
	p.invalidate(log, command, file)
}

// invalidate takes charge of a file only if it is an earlier report, and writes a placeholder over it.
func (p *page) invalidate(log io.Writer, command, file string) {
	if file != "-" && html.IsReport(firstBytes(file)) {
		*p = page{command, file}
		p.writeFailure(log, unfinished(command))
	}
}

// writeFailure says in the file, if one was reserved, why it holds no report.
func (p *page) writeFailure(log io.Writer, why schema.Reason) {
	if p.file == "" {
		return
	}
	absent, err := html.Absent(p.command, why)
	if err == nil && atomicwriter.WriteFile(p.file, absent, 0o644) != nil {
		// On a full disk or in a read-only folder, the file itself may still be written over.
		err = os.WriteFile(p.file, absent, 0o644)
	}
	if err != nil && html.IsReport(firstBytes(p.file)) {
		fmt.Fprintf(log, "%s is an earlier report, and could not be replaced\n", text.OneLine(p.file))
		p.file = ""
	}
}

// write leaves either the whole report or what was there before.
func (p *page) write(name string, r html.Report) (err error) {
	if name == "-" {
		_, err = os.Stdout.Write(r.HTML)
	} else {
		err = atomicwriter.WriteFile(name, r.HTML, 0o644)
	}
	if err != nil {
		return fmt.Errorf("writing the report to %s: %w", text.OneLine(name), err)
	}
	p.file = ""
	return nil
}

// firstBytes returns the first bytes of a regular file, and none of anything else.
func firstBytes(path string) []byte {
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
		return schema.ConfigInvalid.Reason("%s cannot be written as a regular file", text.OneLine(name)).
			Try("name a file in a folder that exists")
	}
	if corpus.AmongEvidence(dir) {
		return schema.ConfigInvalid.Reason("%s is among sealed evidence, which is never edited", text.OneLine(name)).
			Try("write it elsewhere")
	}
	return nil
}
