// Package terminal writes results and progress as text for a person. Nothing
// that the system under test said reaches a terminal unescaped.
package terminal

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"text/tabwriter"

	"golang.org/x/term"

	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

// Writer escapes all that a terminal would obey, except newlines and tabs.
type Writer struct {
	io.Writer
	colour bool
}

// NewWriter returns the writer for stdout or stderr. It has colour on a terminal
// or with FORCE_COLOR, and never with NO_COLOR.
func NewWriter(f *os.File) Writer {
	forced := os.Getenv("FORCE_COLOR")
	wanted := forced != "0" && (forced != "" || isTerminal(f))
	return Writer{Writer: f, colour: wanted && os.Getenv("NO_COLOR") == ""}
}

// isTerminal reports whether f is a terminal that obeys control sequences.
func isTerminal(f *os.File) bool {
	oldConsole := runtime.GOOS == "windows" && os.Getenv("WT_SESSION") == ""
	return term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" && !oldConsole
}

func (w Writer) Write(p []byte) (int, error) {
	_, err := io.WriteString(w.Writer, text.Escape(string(p)))
	return len(p), err
}

// Printf is fmt.Fprintf that shows each schema.Verdict among args in its colour,
// if w is a Writer that has colour.
func Printf(w io.Writer, format string, args ...any) {
	out, ok := w.(Writer)
	if !ok || !out.colour {
		fmt.Fprintf(w, format, args...)
		return
	}
	shown := make([]any, len(args))
	for i, arg := range args {
		shown[i] = coloured{arg}
	}
	fmt.Fprintf(out.Writer, format, shown...)
}

// coloured is an argument that escapes itself, since it goes past the Writer.
type coloured struct{ arg any }

func (c coloured) Format(f fmt.State, verb rune) {
	const red, green, yellow = 31, 32, 33
	shown := text.Escape(fmt.Sprintf(fmt.FormatString(f, verb), c.arg))
	if v, ok := c.arg.(schema.Verdict); ok {
		colour := yellow
		switch v {
		case schema.Pass:
			colour = green
		case schema.Fail:
			colour = red
		}
		shown = fmt.Sprintf("\x1b[1;%dm%s\x1b[0m", colour, shown)
	}
	fmt.Fprint(f, shown)
}

// Table aligns rows whose cells are parted by tabs. Flush it.
func Table(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 2, ' ', 0) }

// Path shortens a path that is under the working folder.
func Path(path string) string {
	here, _ := os.Getwd()
	if rel, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}

// DirFlag returns the " -C DIR" that a suggested command needs to find a sealed bundle, if any.
func DirFlag(bundle string) string {
	dir := Path(filepath.Dir(filepath.Dir(filepath.Dir(bundle))))
	if dir == "." {
		return ""
	}
	return " -C " + text.ShellWord(dir)
}
