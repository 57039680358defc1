package logread

import (
	"regexp"
	"strings"
)

// panics reads the panics that a process outlives: those that Go's net/http recovers, and those of Rust's threads.
// They have no class, so their message tells their nature.
type panics struct {
	r *Reader
	// open is a Rust panic whose message is on the next line.
	open *exception
}

var (
	goPanic = regexp.MustCompile(`http2?: panic serving \S* ?(.*)`)
	goBug   = regexp.MustCompile(`^(?:runtime error: |interface conversion: |assignment to entry in nil map|` +
		`(?:close of|send on) (?:closed|nil) channel|sync: |reflect[:.]|unreachable)|(?i:\bassert|\binvariant)`)

	rustPanic = regexp.MustCompile(`thread '(.*?)'(?: \(\d+\))? panicked at (.*)`)
	rustPlace = regexp.MustCompile(`^\S.*:\d+:\d+:$`)
	// An assertion with a message of its own prints only that, so a Rust panic is a bug unless it carries an error.
	rustError = regexp.MustCompile("on an `Err` value|" + `: (?:Os|Custom|Kind|Io|Elapsed|\w*Error)(?: \{|\(|$)|` +
		`\(os error \d+\)|(?i:connection (?:refused|reset|closed|lost)|broken pipe|timed out)`)
	rustAssertion = regexp.MustCompile("\\bassertion (?:failed|`)")
)

func (p *panics) line(line string) {
	if p.open != nil && !strings.Contains(line, " panicked at ") {
		message := p.r.found(Exception, line)
		p.open.Last, p.open.Text, p.open.Ignored = message.Last, message.Text, p.open.Ignored || message.Ignored
		p.tell(line)
	}
	if strings.Contains(line, ": panic serving ") {
		if m := goPanic.FindStringSubmatch(withoutValues(line)); m != nil {
			e := p.r.found(Exception, m[0])
			e.Class, e.Bug = "panic", goBug.MatchString(m[1])
			p.r.hold(e)
		}
	}
	if !strings.Contains(line, " panicked at ") {
		return
	}
	if m := rustPanic.FindStringSubmatch(withoutValues(line)); m != nil {
		p.end()
		p.open = p.r.found(Unclear, m[0])
		if p.open.Ended = Thread; m[1] == "main" {
			p.open.Ended = Process
		}
		if !rustPlace.MatchString(m[2]) { // Before Rust 1.73 the message was on this line.
			p.tell(m[2])
		}
	}
}

func (p *panics) tell(message string) {
	p.open.Kind, p.open.Class = Exception, "panic"
	p.open.Bug = rustAssertion.MatchString(message) || !rustError.MatchString(message)
	p.end()
}

func (p *panics) end() {
	if p.open != nil {
		p.r.hold(p.open)
		p.open = nil
	}
}
