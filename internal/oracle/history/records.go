package history

import (
	"bytes"
	"errors"
	"fmt"
)

// The fields of a record that mean something here.
const (
	fieldIndex = iota
	fieldTime
	fieldProcess
	fieldType
	fieldF
	fieldKey
	fieldValue
	fieldNode
	fieldError
	fieldFinal
	fieldSeek
	fieldRebalances
	// fieldOther stands for all that mean nothing.
	fieldOther
	fieldCount
)

// record holds each field as canonical JSON, or nil. It is valid until the next is read.
type record struct {
	fields [fieldCount][]byte
	// spelling is the value as the file has it, if that is JSON but not canonical.
	spelling []byte
	line     int
}

func (r *record) has(field int) bool { return field != fieldOther && r.fields[field] != nil }

func fieldNamed(quoted []byte) int {
	switch string(quoted) {
	case `"index"`:
		return fieldIndex
	case `"time"`:
		return fieldTime
	case `"process"`:
		return fieldProcess
	case `"type"`:
		return fieldType
	case `"f"`:
		return fieldF
	case `"key"`:
		return fieldKey
	case `"value"`:
		return fieldValue
	case `"node"`:
		return fieldNode
	case `"error"`:
		return fieldError
	case `"final"`, `"final?"`:
		return fieldFinal
	case `"seek-to-beginning?"`:
		return fieldSeek
	case `"rebalance-log"`:
		return fieldRebalances
	}
	return fieldOther
}

// record reads one map, which in EDN may have a tag.
func (s *scanner) record(r *record, labels *labels) {
	if s.edn && s.space() == '#' {
		s.token()
	}
	if s.space() != '{' {
		s.unexpected(`the "{" of an operation`)
		return
	}
	s.pos++
	for n := 0; ; n++ {
		field, more := s.nextField(r, &labels[min(n, len(labels)-1)], n == 0)
		if !more {
			return
		}
		if r.fields[field] = s.plain(); r.fields[field] == nil {
			s.fieldValue(r, field)
		}
	}
}

// label is the text that led from one value of a record to the next, such as `,"time":`.
// A program writes its records alike, so the label that the last record had in a place is tried first.
type label struct {
	text  []byte
	field int
}

// labels has a place for each of a record's first fields. The rest share the last.
type labels [16]label

// nextField passes a field's name, or else the end of the record.
func (s *scanner) nextField(r *record, last *label, first bool) (field int, more bool) {
	const longest = 64
	start := s.pos
	if len(last.text) > 0 && bytes.HasPrefix(s.buf[start:], last.text) && !r.has(last.field) {
		s.pos += len(last.text)
		return last.field, true
	}
	if !s.more('}', first, 0) {
		return 0, false
	}
	mark := len(s.out)
	s.name(0)
	if field = fieldNamed(s.out[mark:]); r.has(field) {
		s.fail("the record has %s twice", s.out[mark:])
	}
	s.out = s.out[:mark]
	// In EDN only white space shows that a name has ended.
	named := s.pos
	if s.space(); s.pos < min(len(s.buf), start+longest) && (s.pos > named || !s.edn) {
		*last = label{append(last.text[:0], s.buf[start:s.pos]...), field}
	}
	return field, true
}

// fieldValue reads a value that is not plain.
func (s *scanner) fieldValue(r *record, field int) {
	start, mark := s.pos, len(s.out)
	s.respelt, s.decimal = false, false
	s.value(1)
	switch {
	case field == fieldOther:
		s.out = s.out[:mark]
	case field == fieldTime && s.decimal:
		if _, whole := Integer(s.out[mark:]); whole {
			s.out = append(s.out, ".0"...) // the point tells the unit
		}
	case field == fieldValue && s.respelt && !s.edn:
		r.spelling = bytes.TrimSpace(s.buf[start:s.pos])
	}
	r.fields[field] = s.out[mark:]
}

// frame is the vector, list or array around a file's records, if there is one.
type frame struct {
	end             byte
	started, closed bool
	// comma says that JSON needs one before the next record.
	comma bool
}

// step passes one bracket, comma or record, and reports whether it was a record.
func (f *frame) step(s *scanner, r *record, labels *labels) (isRecord bool) {
	switch c := s.peek(0); {
	case s.pos == len(s.buf):
		return false
	case f.closed:
		s.unexpected("the end of the file")
	case !f.started && c == '[':
		f.end = ']'
		s.pos++
	case !f.started && c == '(':
		f.end = ')'
		s.pos++
	case f.end != 0 && c == f.end:
		f.closed = true
		s.pos++
	case f.comma && c == ',':
		f.comma = false
		s.pos++
	case f.comma:
		s.unexpected(`"," or "]"`)
	default:
		r.line = s.pos
		s.record(r, labels)
		f.comma, isRecord = f.end != 0 && !s.edn, true
	}
	f.started = true
	return isRecord
}

// readRecords reads JSON or EDN. A step that meets the end of what has been
// read so far is taken again with more.
func readRecords(in *input, p *pairer, edn bool) error {
	var (
		f     frame
		s     scanner
		last  labels
		index = int64(-1)
	)
	for len(in.rest()) > 0 || !in.eof {
		s = scanner{buf: in.rest(), edn: edn, out: s.out[:0]}
		next, r := f, record{}
		isRecord := next.step(&s, &r, &last)
		if !in.eof && s.pos == len(s.buf) && (s.err == nil || s.errPos == len(s.buf)) {
			if err := in.fill(); err != nil {
				return err
			}
			continue
		}
		if errors.Is(s.err, errCutOff) {
			s.errPos = r.line
		}
		if s.err != nil {
			return &Error{in.lineAt(s.errPos), s.err.Error()}
		}
		if f = next; isRecord {
			r.line = in.lineAt(r.line)
			if n, ok := Integer(r.fields[fieldIndex]); ok && n >= 0 {
				if n <= index {
					return &Error{r.line, fmt.Sprintf("index %d follows index %d: the lines are repeated or out of order", n, index)}
				}
				index = n
			}
			if err := p.add(&r); err != nil {
				return err
			}
		}
		in.advance(s.pos)
	}
	if f.end != 0 && !f.closed {
		return &Error{in.line, fmt.Sprintf(`the file ends before its closing "%c": it was cut off`, f.end)}
	}
	return nil
}
