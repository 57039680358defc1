package cluster

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/oracle/health"
	"github.com/thesis/thesis/internal/oracle/health/logread"
)

const (
	// lastLines is how near the end of a log an exception must be, to be taken for what ended the process.
	lastLines = 5
	// longestLine bounds what is kept of a line that has not ended.
	longestLine = 1 << 20
)

// panicWatch reads the log of one life of a service for what no-panic-log counts under a fault. It does so whether or
// not the profile has that oracle, since an exit with a panic is a crash.
type panicWatch struct {
	reader           *logread.Reader
	patterns, ignore []*regexp.Regexp
	exceptions       []string

	// line is the one that has not ended, and lines counts the others.
	line  []byte
	lines int64
	// first is the text of the first report that counts, and last the latest exception.
	first string
	last  logread.Report
}

func newPanicWatch(opts health.PanicOptions) *panicWatch {
	w := &panicWatch{patterns: compiled(opts.Patterns), ignore: compiled(opts.Ignore), exceptions: opts.Exceptions}
	w.reader = logread.New(func(line string) bool { return matches(w.ignore, line) }, w.judge)
	return w
}

// compiled passes over a pattern that is wrong, which the oracle refuses.
func compiled(patterns []string) (all []*regexp.Regexp) {
	for _, p := range patterns {
		if re, err := regexp.Compile(p); err == nil {
			all = append(all, re)
		}
	}
	return all
}

func matches(patterns []*regexp.Regexp, line string) bool {
	return slices.ContainsFunc(patterns, func(re *regexp.Regexp) bool { return re.MatchString(line) })
}

func (w *panicWatch) read(output []byte) {
	for piece := range bytes.Lines(output) {
		if w.line = append(w.line, piece...); piece[len(piece)-1] == '\n' || len(w.line) > longestLine {
			w.endLine()
		}
	}
}

func (w *panicWatch) endLine() {
	line, cut := strings.TrimRight(string(w.line), "\r\n"), !bytes.HasSuffix(w.line, []byte("\n"))
	w.line, w.lines = w.line[:0], w.lines+1
	if len(w.patterns) > 0 && line != "" {
		if plain := logread.Plain(line); matches(w.patterns, plain) && !matches(w.ignore, plain) {
			w.first = cmp.Or(w.first, plain)
		}
	}
	w.reader.Line(logread.Place{Line: w.lines, Offset: w.lines}, line, cut)
}

func (w *panicWatch) judge(r logread.Report) {
	if r.Kind == logread.Exception && r.Last.Line >= w.last.Last.Line {
		w.last = r
	}
	always := r.Kind == logread.Marker || r.Bug || slices.Contains(w.exceptions, r.Class)
	if fatal := r.Ended == logread.Process && !r.Routine && r.Kind != logread.Earlier; (always || fatal) && !r.Ignored {
		w.first = cmp.Or(w.first, r.Text, r.Class, "a panic")
	}
}

// end returns the panic in the log of a process that exited with some status, or "" if there is none.
func (w *panicWatch) end(status int) string {
	if len(w.line) > 0 {
		w.endLine()
	}
	w.reader.Close()
	// Python does not say that nothing caught an exception, but it then exits at once, with status 1.
	if status == 1 && w.last.Kind == logread.Exception && w.lines-w.last.Last.Line < lastLines {
		w.last.Ended = logread.Process
		w.judge(w.last)
	}
	return w.first
}
