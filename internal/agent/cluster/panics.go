package cluster

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/thesis/thesis/internal/oracle/health"
	"github.com/thesis/thesis/internal/oracle/health/logread"
)

const (
	// soonAfter is how soon after an exception an exit is taken to follow from it, to within markEvery.
	soonAfter, markEvery = 2 * time.Second, 50 * time.Millisecond
	// lastWords is how many lines at the end of a log may say why the process exits.
	lastWords = 20
	// longestLine bounds what is kept of a line that has not ended.
	longestLine = 1 << 20
)

var (
	// ownLoss is how a service may say in its own words that it lacks another.
	ownLoss = regexp.MustCompile(
		`(?i)\b(?:lost|unreachable|unavailable|gone|is down|went away|giving up|connection ?error)\b`)
	rubyError = regexp.MustCompile("^\\S+:\\d+:in [`'][^']*': " + `(.* \(([A-Z][\w:]*)\))$`)
)

// mark is when a line was read. Those up to the next mark came at about that time.
type mark struct {
	line int64
	at   time.Time
}

// panicWatch reads the log of one life of a service for what no-panic-log counts under a fault. It does so whether or
// not the profile has that oracle, since an exit with a panic is a crash.
type panicWatch struct {
	reader           *logread.Reader
	patterns, ignore []*regexp.Regexp
	exceptions       []string

	// line is the one that has not ended, and lines counts the others.
	line  []byte
	lines int64
	// marks date the lines that came up to soonAfter before the last, and latest holds the lastWords.
	marks        []mark
	latest       []string
	inRubyFrames bool
	// first is the text of the first report that counts, and suspects are the exceptions that may have been fatal.
	first    string
	suspects []logread.Report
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
	if now := time.Now(); len(w.marks) == 0 || now.Sub(w.marks[len(w.marks)-1].at) >= markEvery {
		w.marks = slices.DeleteFunc(w.marks, func(m mark) bool { return now.Sub(m.at) >= soonAfter })
		w.marks = append(w.marks, mark{w.lines + 1, now})
	}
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
	w.latest = append(w.latest[max(0, len(w.latest)-lastWords+1):], line)
	w.readRuby(line)
	w.reader.Line(logread.Place{Line: w.lines, Offset: w.lines}, line, cut)
}

// readRuby finds the exceptions that ended a thread of Ruby's, which the oracle does not read. Their causes follow
// their frames, in the same form.
func (w *panicWatch) readRuby(line string) {
	isCause := w.inRubyFrames
	if w.inRubyFrames = strings.HasPrefix(line, "\tfrom "); !strings.Contains(line, ":in ") {
		return
	}
	m := rubyError.FindStringSubmatch(line)
	if m == nil {
		return
	}
	lost := logread.IsLoss(m[2], m[1])
	if at := (logread.Place{Line: w.lines}); !isCause {
		w.suspects = append(w.suspects, logread.Report{
			First: at, Last: at, Text: m[1], Class: m[2], Outermost: true, Routine: lost,
			Ignored: matches(w.ignore, line),
		})
	} else if last := len(w.suspects) - 1; lost && last >= 0 && logread.IsLoss(w.suspects[last].Class, m[1]) {
		w.suspects[last].Routine = true // It wraps a loss, and is not of a class that is never one.
	}
}

func (w *panicWatch) judge(r logread.Report) {
	if r.Kind == logread.Exception {
		w.suspects = append(w.suspects, r)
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
	if w.first != "" || status == 0 {
		return w.first
	}
	// A program survived all that came before the last trace to reach its top.
	var from int64
	for _, r := range w.suspects {
		if r.Outermost {
			from = r.First.Line
		}
	}
	for _, r := range slices.Backward(w.suspects) {
		if r.First.Line >= from && !r.Routine && !r.Ignored && !w.survived(r, status) {
			return cmp.Or(r.Text, r.Class)
		}
	}
	return ""
}

// survived reports whether a process went on after an exception, and exited for another reason. Python does not say
// that nothing caught one, and each sign alone is also seen in a cleanup, or in a handler that logs and exits.
func (w *panicWatch) survived(r logread.Report, status int) bool {
	caught := !r.Outermost || status != 1
	longAgo := !slices.ContainsFunc(w.marks, func(m mark) bool {
		return m.line <= r.Last.Line && time.Since(m.at) < soonAfter
	})
	after := w.latest[max(0, len(w.latest)-int(w.lines-r.Last.Line)):]
	toldOfLoss := slices.ContainsFunc(after, func(line string) bool {
		return logread.TellsOfLoss(line) || ownLoss.MatchString(line)
	})
	return caught && longAgo || (caught || longAgo) && toldOfLoss
}
