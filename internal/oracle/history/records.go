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
	fieldCount
)

// record holds each field as canonical JSON, or nil. It is valid until the next is read.
type record struct {
	fields [fieldCount][]byte
	// spelling is the value as the file has it, if that is JSON but not canonical.
	spelling []byte
	line     int
}

func fieldNamed(quoted []byte) (field int, known bool) {
	switch string(quoted) {
	case `"index"`:
		return fieldIndex, true
	case `"time"`:
		return fieldTime, true
	case `"process"`:
		return fieldProcess, true
	case `"type"`:
		return fieldType, true
	case `"f"`:
		return fieldF, true
	case `"key"`:
		return fieldKey, true
	case `"value"`:
		return fieldValue, true
	case `"node"`:
		return fieldNode, true
	case `"error"`:
		return fieldError, true
	case `"final"`, `"final?"`:
		return fieldFinal, true
	case `"seek-to-beginning?"`:
		return fieldSeek, true
	case `"rebalance-log"`:
		return fieldRebalances, true
	}
	return 0, false
}

// record reads one map, which in EDN may have a tag.
func (s *scanner) record(r *record) {
	if s.edn && s.space() == '#' {
		s.token()
	}
	if s.space() != '{' {
		s.unexpected(`the "{" of an operation`)
		return
	}
	s.pos++
	for first := true; s.more('}', first, 0); first = false {
		mark := len(s.out)
		name := s.fieldName()
		field, known := fieldNamed(name)
		if known && r.fields[field] != nil {
			s.fail("the record has %s twice", name)
		}
		start := s.pos
		s.out, s.respelt, s.decimal = s.out[:mark], false, false
		s.value(1)
		if !known {
			s.out = s.out[:mark]
			continue
		}
		if field == fieldTime && s.decimal {
			if _, whole := integer(s.out[mark:]); whole {
				s.out = append(s.out, ".0"...) // the point tells the unit
			}
		}
		r.fields[field] = s.out[mark:]
		if field == fieldValue && s.respelt && !s.edn {
			r.spelling = bytes.TrimSpace(s.buf[start:s.pos])
		}
	}
}

// fieldName is name, with a short cut for the usual spelling in JSON.
func (s *scanner) fieldName() []byte {
	if rest := s.buf[s.pos:]; !s.edn && len(rest) > 0 && rest[0] == '"' {
		end := 1
		for end < len(rest) && !endsPlain[rest[end]] {
			end++
		}
		if end+1 < len(rest) && rest[end] == '"' && rest[end+1] == ':' {
			s.pos += end + 2
			return rest[:end+1]
		}
	}
	mark := len(s.out)
	s.name(0)
	return s.out[mark:]
}

// frame is the vector, list or array around a file's records, if there is one.
type frame struct {
	end             byte
	started, closed bool
	// comma says that JSON needs one before the next record.
	comma bool
}

// step passes one bracket, comma or record, and reports whether it was a record.
func (f *frame) step(s *scanner, r *record) (isRecord bool) {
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
		s.record(r)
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
		index = int64(-1)
	)
	for len(in.rest()) > 0 || !in.eof {
		s = scanner{buf: in.rest(), edn: edn, out: s.out[:0]}
		next, r := f, record{}
		isRecord := next.step(&s, &r)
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
			if n, ok := integer(r.fields[fieldIndex]); ok && n >= 0 {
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
