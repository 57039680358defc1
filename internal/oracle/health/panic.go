package health

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/thesis/thesis/internal/oracle/health/logread"
	"github.com/thesis/thesis/pkg/oracle"
)

// NoPanicLog finds a crash, or an exception that counts, in any log. It counts the logs read.
func NoPanicLog(req oracle.Request, opts PanicOptions) (oracle.Finding, error) {
	wanted, err := opts.compile()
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
		f          = oracle.Finding{Status: oracle.OK}
		lines      int64
		unreadable error
	)
	for _, log := range req.Logs {
		s := search{choices: wanted, log: log, times: timesOf(log.Service, events)}
		err := s.read()
		switch {
		case s.guilty != nil:
			return s.violation(f.Checked + 1)
		case err != nil:
			unreadable = fmt.Errorf("reading the log of %s: %w", log.Service, err)
			continue
		case s.undated != nil && f.Status == oracle.OK:
			f.Status, f.Message = oracle.Unknown, fmt.Sprintf("%s logged %s at line %d, which counts only before the "+
				"first fault, and the events do not say where in its log that was. Run the world again.",
				log.Service, what(*s.undated), s.undated.Last.Line)
		}
		f.Checked, lines = f.Checked+1, lines+s.lines
		f.Tolerated = append(f.Tolerated, s.passed.notes(log.Service)...)
	}
	switch {
	case unreadable != nil:
		return oracle.Finding{}, unreadable
	case f.Checked == 0:
		return oracle.Finding{Status: oracle.Unknown, Message: "There were no logs to read."}, nil
	}
	f.Message = cmp.Or(f.Message, fmt.Sprintf("No panic in %d lines of %d logs.", lines, f.Checked))
	return f, nil
}

// search judges one log.
type search struct {
	choices
	log   oracle.Log
	times times

	lines int64
	// guilty is the first report that counts, and rule says why it does.
	guilty *logread.Report
	rule   string
	// undated is a report that counts if it came before the first fault, which is not known.
	undated *logread.Report
	passed  tally
}

func (s *search) read() error {
	reader := logread.New(s.ignores, func(r logread.Report) { s.judge(r, s.ruleFor(r)) })
	defer reader.Close()
	starts := s.times.starts
	return scanLog(s.log, func(l logLine) bool {
		s.lines = l.number
		skipped := min(max(0, s.log.From-l.offset), int64(len(l.text)))
		at, text := logread.Place{Line: l.number, Offset: l.offset + skipped}, l.text[skipped:]
		if at.Offset < s.log.From {
			return true
		}
		s.matchPatterns(at, text)
		// A process that was killed in mid-line leaves the next one to finish that line.
		for ; len(starts) > 0 && starts[0] <= l.offset+int64(len(l.text)); starts = starts[1:] {
			if n := starts[0] - at.Offset; n > 0 {
				reader.Line(at, text[:n], true)
				at.Offset, text = starts[0], text[n:]
			}
			reader.Restart()
		}
		reader.Line(at, text, l.cut)
		return true
	})
}

func (s *search) matchPatterns(at logread.Place, text string) {
	if len(s.patterns) == 0 || text == "" {
		return
	}
	if text = logread.Plain(text); matchesAny(s.patterns, text) {
		r := logread.Report{Kind: logread.Marker, First: at, Last: at, Ignored: s.ignores(text)}
		s.judge(r, "It matches the option patterns")
	}
}

// ruleFor says why a report counts, or returns "" if it does not.
func (s *search) ruleFor(r logread.Report) string {
	switch {
	case r.Kind == logread.Marker:
		return "A crash marker always counts"
	case r.Bug:
		return "That is a bug by its nature, even if the service survives it"
	case slices.Contains(s.exceptions, r.Class):
		return "The option exceptions lists it"
	case r.Routine, r.Kind == logread.Earlier:
		return ""
	case r.Ended == logread.Process:
		return "It ended a process"
	case r.First.Offset < s.times.calmUntil:
		return "No fault had begun that could explain it"
	}
	return ""
}

func (s *search) judge(r logread.Report, rule string) {
	switch {
	case rule == "" && r.Kind == logread.Earlier:
	case rule != "" && r.Ignored:
		s.passed.add(ignored, r)
	case rule != "" && (s.times.excuses.cover(r.First.Offset) || s.times.excuses.cover(r.Last.Offset)):
		s.passed.add(excused, r)
	case rule != "":
		if s.guilty == nil || r.First.Offset < s.guilty.First.Offset {
			s.guilty, s.rule = &r, rule
		}
	case !r.Routine && !r.Ignored && r.First.Offset < s.times.faultedFrom && !s.times.excuses.cover(r.Last.Offset):
		s.undated = cmp.Or(s.undated, &r)
	case r.Kind == logread.Unclear:
		s.passed.add(unclear, r)
	default:
		s.passed.add(survived, r)
	}
}

func what(r logread.Report) string {
	switch {
	case r.Kind == logread.Marker:
		return "a panic or a failed assertion"
	case r.Class == "panic":
		return "a panic"
	}
	return cmp.Or(r.Class, "an exception")
}

// violation quotes the line at which the guilty report begins, the line that names it, and a few around that.
func (s *search) violation(checked int64) (oracle.Finding, error) {
	const before, size = 4, 8
	r := *s.guilty
	var (
		quoted []oracle.LogLine
		named  string
		steps  []oracle.Step
	)
	err := scanLog(s.log, func(l logLine) bool {
		if l.number == r.Last.Line {
			named = logread.Plain(l.text[min(max(0, r.Last.Offset-l.offset), int64(len(l.text))):])
		}
		if l.number == r.First.Line || l.number >= max(r.First.Line, r.Last.Line-before) && l.text != "" {
			quoted = append(quoted, l.quote(s.log.Service))
		}
		if l.number == r.Last.Line && len(l.text) > quoteSize && r.Text != "" {
			steps = []oracle.Step{{Text: fmt.Sprintf("Line %d is too long to quote. It holds: %s", l.number, r.Text)}}
		}
		// A trace that names its class last, or is all in one record, has nothing more to show.
		return len(quoted) < size && (l.number < r.Last.Line || r.First == r.Last && steps == nil)
	})
	const hintSize = 60
	example := fmt.Sprintf("%.*s", hintSize, cmp.Or(r.Text, named))
	return oracle.Finding{
		Status: oracle.Violation, Class: "panic", Checked: checked,
		Witness: &oracle.Witness{Lines: quoted, Steps: steps},
		Message: fmt.Sprintf("%s logged %s, at line %d. %s. "+
			"If it is expected, give no-panic-log the option ignore: [%s].",
			s.log.Service, what(r), r.Last.Line, s.rule, yamlQuote(regexp.QuoteMeta(example))),
	}, err
}
