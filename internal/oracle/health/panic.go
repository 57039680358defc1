package health

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"

	"github.com/thesis/thesis/pkg/oracle"
)

// signature is the mark of a panic. Only a line that holds the literal is tried
// against the pattern, which keeps the scan of a large log quick.
type signature struct{ literal, pattern string }

// start allows a timestamp or a bracketed tag before what a runtime prints at the start of a line.
const start = `^(?:\d[\d\-/:.,TZ+ ]+\s|\[[^\]]*\]:?\s|[\w.-]+\s+\|\s)*`

var signatures = []signature{
	// Go: the runtime, net/http's recovery, the race detector, and loggers' panic level.
	{"panic: ", start + `panic: `},
	{"panic: runtime error", `panic: runtime error: `},
	{"fatal error: ", start + `fatal error: `},
	{"panic serving", `http2?: panic serving `},
	{"DATA RACE", start + `WARNING: DATA RACE`},
	{"panic", `"level":\s*"d?panic"|\blevel=panic\b`},
	// Rust.
	{"panicked at", `thread '.*'(?: \(\d+\))? panicked at `},
	{"overflowed its stack", `thread '.*'(?: \(\d+\))? has overflowed its stack`},
	// Java.
	{"Exception in thread", start + `Exception in thread "`},
	{"java.lang.", start + `(?:Caused by: )?java\.lang\.(?:OutOfMemoryError|StackOverflowError|AssertionError)\b`},
	{"A fatal error", `A fatal error has been detected by the Java Runtime`},
	// Python. See also traceback.
	{"Fatal Python error", start + `Fatal Python error: `},
	// C and C++.
	{"Assertion", "Assertion [`'].*' failed|" + start + `Assertion failed: `},
	{"terminate called", start + `terminate called (?:after throwing|without an active exception|recursively)`},
	{"Sanitizer", `(?:ERROR|WARNING): (?:Address|Thread|Memory|UndefinedBehavior)Sanitizer`},
	{"Segmentation fault", start + `Segmentation fault|Segmentation fault\s+\(core dumped\)`},
	{"*** ", `\*\*\* (?:stack smashing|buffer overflow) detected \*\*\*`},
	{"double free", start + `(?:double free or corruption|free\(\): double free)`},
	{"Check failed", `^F\d{4,8} .*\] Check failed: `},
	// Redis and Valkey.
	{"BUG REPORT START", `=== \w+ BUG REPORT START`},
	{"ASSERTION FAILED", `=== ASSERTION FAILED`},
	// PostgreSQL.
	{"PANIC:  ", `(?:^|[\s:\]])PANIC:  `},
	{"TRAP: ", start + `TRAP: (?:failed Assert|FailedAssertion|BadArgument|BadState)`},
	// A parent's report of a child that crashed, which is the only trace if the service lives on.
	// Shells, then PostgreSQL, Redis, nginx and PHP-FPM, then supervisord, Gunicorn and Apache.
	byShell("Segmentation fault"), byShell("Aborted"), byShell("Bus error"), byShell("Illegal instruction"), byShell("Floating point exception"),
	{" signal ", `(?:terminated by|exited on) signal (?:4|6|7|8|11)\b`},
	{"terminated by SIG", `terminated by SIG(?:ILL|ABRT|BUS|FPE|SEGV)\b`},
	// Gunicorn itself sends SIGABRT to a worker that is slow.
	{"was sent SIG", `Worker \(pid:\d+\) was sent SIG(?:ILL|BUS|FPE|SEGV)\b`},
	{"exit signal ", `child pid \d+ exit signal [A-Za-z ]+\((?:4|6|7|8|11)\)`},
}

// byShell is how dash and BusyBox, or else bash, name the signal that ended a command.
func byShell(signal string) signature {
	return signature{signal, `^` + signal + `(?: \(core dumped\))?$|: line \d+: +\d+ ` + signal + `\b`}
}

// A Python traceback counts unless it ends in an error of I/O or a signal, which
// servers print, and survive, whenever a fault cuts a connection.
var (
	traceback = []byte("Traceback (most recent call last):")
	excused   = regexp.MustCompile(`(?i)^[\w.]*(?:Connect|BrokenPipe|Timeout|OSError|IOError|EOF|socket\.|SSL|URLError|HTTP|Protocol|Incomplete|Retry|Operational|Unavailable|Cancelled|KeyboardInterrupt|SystemExit)`)
)

// PanicOptions are the options of the no-panic-log oracle: regular expressions
// for more lines that count, and for lines that do not.
type PanicOptions struct {
	Patterns []string `json:"patterns"`
	Ignore   []string `json:"ignore"`
}

type matcher struct {
	literals      [][]byte
	builtin       []*regexp.Regexp
	extra, ignore []*regexp.Regexp
}

func newMatcher(opts PanicOptions) (m matcher, err error) {
	for _, s := range signatures {
		m.literals, m.builtin = append(m.literals, []byte(s.literal)), append(m.builtin, regexp.MustCompile(s.pattern))
	}
	if m.extra, err = compile("patterns", opts.Patterns); err != nil {
		return m, err
	}
	m.ignore, err = compile("ignore", opts.Ignore)
	return m, err
}

// Validate refuses patterns that cannot be used.
func (o PanicOptions) Validate() error {
	_, err := newMatcher(o)
	return err
}

// unlikeLines have so little in common that a pattern which matches them all matches every line.
var unlikeLines = []string{"any line", "X", "0", `{"a":1}`}

func compile(option string, patterns []string) ([]*regexp.Regexp, error) {
	var all []*regexp.Regexp
	for _, p := range patterns {
		re, err := regexp.Compile(p)
		if err != nil {
			return nil, fmt.Errorf("option %s: %w", option, err)
		}
		if !slices.ContainsFunc(unlikeLines, func(line string) bool { return !re.MatchString(line) }) {
			return nil, fmt.Errorf("option %s: %q matches every line", option, p)
		}
		all = append(all, re)
	}
	return all, nil
}

var colour = regexp.MustCompile(`\x1b\[[\d;]*m`)

func (m matcher) matches(line []byte) bool {
	if bytes.IndexByte(line, 0x1b) >= 0 {
		line = colour.ReplaceAll(line, nil)
	}
	in := func(re *regexp.Regexp) bool { return re.Match(line) }
	found := slices.ContainsFunc(m.extra, in)
	for i := 0; i < len(m.literals) && !found; i++ {
		found = bytes.Contains(line, m.literals[i]) && in(m.builtin[i])
	}
	return found && !m.ignores(line)
}

func (m matcher) ignores(line []byte) bool {
	return slices.ContainsFunc(m.ignore, func(re *regexp.Regexp) bool { return re.Match(line) })
}

// NoPanicLog finds a panic or a failed assertion in any log. It counts the logs read.
func NoPanicLog(req oracle.Request, opts PanicOptions) (oracle.Finding, error) {
	m, err := newMatcher(opts)
	if err != nil {
		return oracle.Finding{}, err
	}
	var events []oracle.Event
	if req.Events != "" {
		if events, err = readEvents(req.Events); err != nil {
			return oracle.Finding{}, err
		}
	}
	var (
		read, lines int64
		unreadable  error
	)
	for _, log := range req.Logs {
		found, n, err := m.search(log, excusesOf(log.Service, events))
		if len(found) > 0 {
			return oracle.Finding{
				Status: oracle.Violation, Class: "panic", Checked: read + 1, Witness: &oracle.Witness{Lines: found},
				Message: fmt.Sprintf("%s logged a panic or a failed assertion, at line %d.", log.Service, found[0].Line),
			}, nil
		}
		if err != nil {
			unreadable = fmt.Errorf("reading the log of %s: %w", log.Service, err)
			continue
		}
		read, lines = read+1, lines+n
	}
	switch {
	case unreadable != nil:
		return oracle.Finding{}, unreadable
	case read == 0:
		return oracle.Finding{Status: oracle.Unknown, Message: "There were no logs to read."}, nil
	}
	return oracle.Finding{Status: oracle.OK, Checked: read, Message: fmt.Sprintf("No panic in %d lines of %d logs.", lines, read)}, nil
}

// search returns the first panic's first few lines, and the number of lines read.
func (m matcher) search(log oracle.Log, fair excuses) (found []oracle.LogLine, lines int64, err error) {
	const context = 8
	// open is the header and the latest lines of a traceback whose error is yet to come.
	var open []oracle.LogLine
	err = scanLog(log, func(p piece) bool {
		lines = p.line
		text := p.text[min(max(0, log.From-p.offset), int64(len(p.text))):]
		switch {
		case len(text) == 0, len(found) > 0 && !p.first, len(found) == 0 && fair.cover(p.offset):
		case len(found) > 0, m.matches(text):
			found = append(found, p.quote(log.Service))
		case !p.first:
		case bytes.HasPrefix(text, traceback) && !m.ignores(text):
			open = []oracle.LogLine{p.quote(log.Service)}
		case open == nil:
		case text[0] == ' ':
			open = append(slices.Delete(open, 1, max(1, len(open)-context/2)), p.quote(log.Service))
		case excused.Match(text), m.ignores(text):
			open = nil
		default:
			found = append(open, p.quote(log.Service))
			return false
		}
		return len(found) < context
	})
	return found, lines, err
}
