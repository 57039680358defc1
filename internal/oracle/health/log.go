package health

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/thesis/thesis/pkg/oracle"
)

// quoteSize bounds a line in a witness.
const quoteSize = 500

// logLine is a line of a log without its end. One that has no end is cut.
type logLine struct {
	number, offset int64
	text           string
	cut            bool
}

// quote is the start of the line, up to any byte that JSON would alter.
func (l logLine) quote(service string) oracle.LogLine {
	head, n := l.text[:min(len(l.text), quoteSize)], 0
	for n < len(head) {
		r, size := utf8.DecodeRuneInString(head[n:])
		if r == utf8.RuneError && size == 1 {
			break
		}
		n += size
	}
	return oracle.LogLine{Service: service, Line: l.number, Text: strings.Clone(head[:n])}
}

// scanLog visits the lines of a log in order, until visit returns false.
func scanLog(log oracle.Log, visit func(logLine) bool) error {
	f, err := os.Open(log.Path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	r := bufio.NewReaderSize(f, 1<<16)
	for number, offset := int64(1), int64(0); ; number++ {
		text, err := r.ReadString('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if text == "" || !visit(logLine{number, offset, strings.TrimRight(text, "\r\n"), err != nil}) {
			return nil
		}
		offset += int64(len(text))
	}
}

// lastWords returns the end of a service's log, up to where it is next started.
// The exit is the evidence, so a log that cannot be read only adds nothing.
func lastWords(logs []oracle.Log, service string, later []oracle.Event) []oracle.LogLine {
	const keep = 8
	end := int64(-1)
	for _, e := range later {
		if e.Type == oracle.EventStart && e.Service == service {
			end = e.LogOffset
			break
		}
	}
	var tail []oracle.LogLine
	for _, log := range logs {
		if log.Service != service {
			continue
		}
		_ = scanLog(log, func(l logLine) bool {
			if end >= 0 && l.offset >= end {
				return false
			}
			if l.text != "" {
				tail = append(tail[max(0, len(tail)-keep+1):], l.quote(service))
			}
			return true
		})
	}
	return tail
}
