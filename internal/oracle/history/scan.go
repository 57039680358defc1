package history

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

// scanner turns JSON or EDN into canonical JSON. Keywords, symbols and
// characters become strings, lists and sets become arrays, and tags are dropped.
// The first error sticks, and moves pos to the end so that every loop stops.
type scanner struct {
	buf []byte
	pos int
	edn bool
	out []byte
	// respelt is set when out differs from the input by more than white space.
	respelt bool
	// decimal is set by a number that is written with a point or an exponent.
	decimal bool
	err     error
	errPos  int
}

var errCutOff = errors.New("the file ends in the middle of a record: it was cut off")

func (s *scanner) fail(format string, args ...any) { s.abort(fmt.Errorf(format, args...)) }

func (s *scanner) abort(err error) {
	if s.err == nil {
		s.err, s.errPos = err, s.pos
	}
	s.pos = len(s.buf)
}

// unexpected fails on the next byte.
func (s *scanner) unexpected(want string) {
	if s.pos >= len(s.buf) {
		s.abort(errCutOff)
		return
	}
	s.fail("found %+q where %s should be", s.buf[s.pos:s.pos+1], want)
}

// space passes white space and comments, and returns the next byte: 0 at the end.
func (s *scanner) space() byte {
	for ; s.pos < len(s.buf); s.pos++ {
		switch c := s.buf[s.pos]; {
		case c > ';':
			return c
		case c == ' ', c == '\n', c == '\t', c == '\r', c == ',' && s.edn:
		case c == ';' && s.edn:
			n := bytes.IndexAny(s.buf[s.pos:], "\r\n")
			if n < 0 {
				s.pos = len(s.buf)
				return 0
			}
			s.pos += n
		default:
			return c
		}
	}
	return 0
}

// peek is space that also passes the forms that EDN's #_ discards.
func (s *scanner) peek(depth int) byte {
	for {
		c := s.space()
		if c != '#' || !s.edn || !bytes.HasPrefix(s.buf[s.pos:], []byte("#_")) {
			return c
		}
		s.pos += 2
		mark := len(s.out)
		s.value(depth + 1)
		s.out = s.out[:mark]
	}
}

// more reports whether a collection has another entry, and otherwise passes its end.
func (s *scanner) more(end byte, first bool, depth int) bool {
	switch c := s.peek(depth); {
	case s.pos >= len(s.buf):
		s.abort(errCutOff)
	case c == end:
		s.pos++
	case first || s.edn:
		return true
	case c == ',':
		s.pos++
		return true
	default:
		s.unexpected(fmt.Sprintf(`"," or "%c"`, end))
	}
	return false
}

// value appends the next value to out.
func (s *scanner) value(depth int) {
	if depth > MaxDepth {
		s.fail("values are nested more than %d deep", MaxDepth)
		return
	}
	switch c := s.peek(depth); {
	case c == '"':
		s.quoted()
	case c == '[':
		s.list(']', depth)
	case c == '{':
		s.unordered(true, depth)
	case c == '(' && s.edn:
		s.list(')', depth)
	case c == '#' && s.edn:
		s.dispatch(depth)
	default:
		s.atom()
	}
}

func (s *scanner) list(end byte, depth int) {
	s.pos++
	s.out = append(s.out, '[')
	for first := true; s.more(end, first, depth); first = false {
		if !first {
			s.out = append(s.out, ',')
		}
		s.value(depth + 1)
	}
	s.out = append(s.out, ']')
}

// unordered reads a map or a set, and sorts its entries.
func (s *scanner) unordered(isMap bool, depth int) {
	s.pos++
	s.respelt = true
	mark := len(s.out)
	var entries [][]byte
	for first := true; s.more('}', first, depth); first = false {
		if isMap {
			s.name(depth)
			s.out = append(s.out, ':')
		}
		s.value(depth + 1)
		entries = append(entries, bytes.Clone(s.out[mark:]))
		s.out = s.out[:mark]
	}
	slices.SortFunc(entries, bytes.Compare)
	brackets := "[]"
	if isMap {
		brackets = "{}"
	}
	s.out = append(append(append(s.out, brackets[0]), bytes.Join(entries, []byte(","))...), brackets[1])
}

// name appends a map's key, as a string, and passes the colon after it.
func (s *scanner) name(depth int) {
	if !s.edn {
		if s.space() != '"' {
			s.unexpected("a name in double quotes")
			return
		}
		s.quoted()
		if s.space() != ':' {
			s.unexpected(`":"`)
			return
		}
		s.pos++
		return
	}
	mark := len(s.out)
	s.value(depth + 1)
	if s.err == nil && s.out[mark] != '"' {
		// Quoting a key that holds quotes would double it at each level of nesting.
		key := bytes.ReplaceAll(s.out[mark:], []byte(`"`), []byte(`'`))
		s.out = appendQuoted(s.out[:mark], bytes.ReplaceAll(key, []byte(`\`), []byte(`/`)))
	}
}

// dispatch reads what begins with # in EDN, or as Clojure prints it.
func (s *scanner) dispatch(depth int) {
	s.pos++
	switch rest := s.buf[s.pos:]; {
	case bytes.HasPrefix(rest, []byte("{")):
		s.unordered(false, depth)
	case bytes.HasPrefix(rest, []byte("#")), bytes.HasPrefix(rest, []byte("'")):
		s.out = appendQuoted(s.out, s.token())
	default:
		s.token()
		s.value(depth + 1)
	}
}
