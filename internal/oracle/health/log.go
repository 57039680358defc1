package health

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"unicode/utf8"

	"github.com/thesis/thesis/pkg/oracle"
)

const (
	// pieceSize bounds how much of a line is held. The pieces of a longer one
	// share overlap bytes, so that a message is not missed where they meet.
	pieceSize = 1 << 20
	overlap   = 4 << 10
	// quoteSize bounds a line in a witness.
	quoteSize = 500
)

// piece is a line of a log without its end, or part of a very long one.
type piece struct {
	line, offset int64
	text         []byte
	// head is the start of the line, and first says that text starts there too.
	head  []byte
	first bool
}

// quote is the start of the line, up to any byte that JSON would alter.
func (p piece) quote(service string) oracle.LogLine {
	n := 0
	for n < len(p.head) {
		r, size := utf8.DecodeRune(p.head[n:])
		if r == utf8.RuneError && size == 1 {
			break
		}
		n += size
	}
	return oracle.LogLine{Service: service, Line: p.line, Text: string(p.head[:n])}
}

// scanLog visits the pieces of a log in order, until visit returns false.
func scanLog(log oracle.Log, visit func(piece) bool) error {
	f, err := os.Open(log.Path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	r := bufio.NewReaderSize(f, pieceSize)
	p := piece{line: 1, first: true}
	var carried []byte
	for offset := int64(0); ; {
		chunk, err := r.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		if err != nil && !more && !errors.Is(err, io.EOF) {
			return err
		}
		if len(chunk) == 0 {
			return nil
		}
		if p.offset, p.text = offset-int64(len(carried)), chunk; !p.first {
			p.text = append(carried, chunk...)
		}
		offset += int64(len(chunk))
		if more {
			carried = bytes.Clone(chunk[len(chunk)-overlap:])
		} else {
			carried, p.text = nil, bytes.TrimRight(p.text, "\r\n")
		}
		if p.first {
			p.head = append(p.head[:0], p.text[:min(len(p.text), quoteSize)]...)
		}
		if !visit(p) {
			return nil
		}
		if p.first = !more; p.first {
			p.line++
		}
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
		_ = scanLog(log, func(p piece) bool {
			if end >= 0 && p.offset >= end {
				return false
			}
			if p.first && len(p.text) > 0 {
				tail = append(tail[max(0, len(tail)-keep+1):], p.quote(service))
			}
			return true
		})
	}
	return tail
}
