// Package logread finds the crash markers and the exceptions in a service's log. It says what each one is, and
// leaves it to its caller to say which count.
package logread

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Kind says what a Report is of.
type Kind uint8

// The kinds of report.
const (
	// Marker is a line that a runtime, or a parent process, prints only for a crash.
	Marker Kind = iota
	// Exception is an exception or a panic that a service may have survived.
	Exception
	// Earlier is an exception that led to another, which has a report of its own.
	Earlier
	// Unclear is a trace whose end, and so whose class, cannot be told.
	Unclear
)

// Victim is what an exception is known to have ended.
type Victim uint8

// The victims.
const (
	Nobody Victim = iota
	Thread
	Process
)

// Place is where a line is in its log.
type Place struct{ Line, Offset int64 }

// Report is one thing that a log says.
type Report struct {
	// First is where it begins, and Last is the line that names it. Text is the start of what that line says.
	First, Last Place
	Text        string
	// Class is spelled as the log spells it. It is "panic" for Go and Rust.
	Class string
	Kind  Kind
	Ended Victim
	// Bug says that it is a bug by its nature, and Routine that correct services log it with no fault at all.
	Bug, Routine bool
	// Outermost says that its trace begins at the top of a Python program, as that of one which nothing caught does.
	Outermost bool
	// Ignored says that the caller asked to ignore one of the lines that begin or name it.
	Ignored bool
}

const (
	// nearby is how many lines apart two lines may be, and still be taken to tell of one event.
	nearby = 20
	// textSize bounds a Report's Text, and headSize how far into a line a prefix or a class is looked for.
	textSize, headSize = 200, 1000
	// maxQuoting bounds how often a string is read as a record again, and maxFields the fields that are followed
	// from one record to the next.
	maxQuoting, maxFields = 16, 64
)

// Reader reads one log, a line at a time.
type Reader struct {
	ignore func(line string) bool
	report func(Report)

	// now is the line being read.
	now *rawLine

	log *stream
	// fields are the streams that are in mid-trace, of those that records hold a line at a time under one key.
	fields map[string]*stream
	// held are the exceptions so far, since what comes later may change what they mean.
	held []*exception
	// chained counts, for each site, the Python exceptions that were seen to lead to another.
	chained map[string]int
	// deaths are the lines in which a parent says that a child failed.
	deaths []int64
}

// rawLine is a whole line of the log. Whether it is ignored is asked once, since a long one may hold many reports.
type rawLine struct {
	Place
	text           string
	asked, ignored bool
}

type exception struct {
	Report
	// site tells where a Python exception was raised and caught.
	site string
	// guess says that nothing but its place in a traceback shows its class to be one.
	guess bool
	// abutted says that the very next line began another traceback.
	abutted bool
	// cause is the last that the trace of an exception of Java or Node.js has given so far.
	cause *exception
}

// stream is a run of lines: the log itself, or what its records hold.
type stream struct {
	python python
	stacks stacks
	panics panics
}

// New returns a Reader that gives its findings to report, in no order, and the last of them at Close.
func New(ignore func(line string) bool, report func(Report)) *Reader {
	r := &Reader{ignore: ignore, report: report, fields: map[string]*stream{}, chained: map[string]int{}}
	r.log = r.newStream()
	return r
}

func (r *Reader) newStream() *stream { return &stream{python{r: r}, stacks{r: r}, panics{r: r}} }

func (s *stream) busy() bool { return s.python.busy() || s.stacks.busy() || s.panics.open != nil }

func (s *stream) end() {
	s.python.end()
	s.stacks.end()
	s.panics.end()
}

// Line reads the next line, which is given without its end. If it had none, it is cut.
func (r *Reader) Line(at Place, text string, cut bool) {
	r.now = &rawLine{Place: at, text: Plain(text)}
	r.read(r.log, r.now.text, cut, markersIn(r.now.text), 0)
}

// Restart says that the lines to come are another process's, so that they finish no trace.
func (r *Reader) Restart() {
	r.log.end()
	for _, s := range r.fields {
		s.end()
	}
	clear(r.fields)
}

// Close ends the log, and reports its exceptions.
func (r *Reader) Close() {
	r.Restart()
	slices.SortStableFunc(r.held, func(a, b *exception) int {
		return cmp.Or(cmp.Compare(a.Last.Line, b.Last.Line), cmp.Compare(a.First.Line, b.First.Line))
	})
	for _, death := range r.deaths {
		after, _ := slices.BinarySearchFunc(r.held, death, func(e *exception, line int64) int {
			return cmp.Compare(e.Last.Line, line)
		})
		if after > 0 && death-r.held[after-1].Last.Line <= nearby {
			r.held[after-1].Ended = Process
		}
	}
	last := map[string]int{}
	for _, e := range r.held {
		if e.Kind == Exception {
			last[e.site]++
		}
	}
	for _, e := range r.held {
		// Threads that print at once can part an exception from the words that chain it to the next. They can as well
		// put those words after another's, so a bug is doubted only if it led to another at least as often as not.
		if n := r.chained[e.site]; e.Kind == Exception && n > 0 && (!e.Bug || n >= last[e.site]) {
			e.doubt()
		}
		r.report(e.Report)
	}
}

func (e *exception) doubt() { e.Kind, e.Class, e.Bug, e.Routine = Unclear, "", false, true }

// childFailed is how supervisord, Gunicorn, Uvicorn and Celery say that a child ended with an error.
var childFailed = regexp.MustCompile(`exited: \S+ \(exit status [1-9]\d*; not expected\)|` +
	`Worker \(pid:\d+\) exited with code [1-9]|Child process \[\d+\] died|pid:\d+ exited with 'exitcode [1-9]`)

// read gives a stream the lines of a text, and reads the strings that each one holds as a record.
func (r *Reader) read(s *stream, text string, cut bool, possible []marker, quoting int) {
	for lines := strings.TrimRight(text, "\r\n"); ; {
		line, rest, more := cutLine(lines)
		lines = rest
		if slices.ContainsFunc(possible, func(m marker) bool { return m.marks(line, quoting > 0) }) {
			r.report(r.found(Marker, line).Report)
		}
		if (strings.Contains(line, "exited") || strings.Contains(line, "] died")) && childFailed.MatchString(line) {
			r.deaths = append(r.deaths, r.now.Line)
		}
		// A traceback quotes source code, which is no record and reports nothing.
		if !s.python.line(line, cut && !more) {
			s.stacks.line(line)
			s.panics.line(line)
			if quoting < maxQuoting {
				r.readRecord(line, possible, quoting+1)
			}
		}
		if !more {
			return
		}
	}
}

// cutLine cuts a text at its first line feed, carriage return, or pair of the two.
func cutLine(text string) (line, rest string, found bool) {
	end := strings.IndexAny(text, "\r\n")
	switch {
	case end < 0:
		return text, "", false
	case strings.HasPrefix(text[end:], "\r\n"):
		return text[:end], text[end+2:], true
	}
	return text[:end], text[end+1:], true
}

func (r *Reader) readRecord(line string, possible []marker, quoting int) {
	for v := range values(line) {
		text := Plain(unescape(line[v.from:v.to]))
		whole := !v.element && strings.Contains(strings.TrimSpace(text), "\n")
		key := clip(v.key, textSize)
		s := r.fields[key]
		if delete(r.fields, key); s == nil {
			s = r.newStream()
		}
		r.read(s, text, v.to == len(line), possible, quoting)
		if whole || !s.busy() || len(r.fields) >= maxFields || r.fields[key] != nil {
			s.end()
		} else {
			r.fields[strings.Clone(key)] = s
		}
	}
}

// found begins a report at the line being read, which says said.
func (r *Reader) found(kind Kind, said string) *exception { return r.foundAt(r.now, kind, said) }

func (r *Reader) foundAt(l *rawLine, kind Kind, said string) *exception {
	if !l.asked {
		l.asked, l.ignored = true, r.ignore(l.text)
	}
	return &exception{Report: Report{
		Kind: kind, First: l.Place, Last: l.Place, Ignored: l.ignored || r.ignore(said),
		Text: strings.Clone(strings.ToValidUTF8(clip(strings.TrimSpace(said), textSize), "")),
	}}
}

func (r *Reader) hold(e *exception) { r.held = append(r.held, e) }

func clip(text string, size int) string { return text[:min(len(text), size)] }

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}
