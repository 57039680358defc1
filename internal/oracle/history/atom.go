package history

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// endsToken marks the bytes that no bare word holds, and endsPlain those that
// a string cannot hold as they are.
var endsToken, endsPlain = func() (token, plain [256]bool) {
	for c := range 256 {
		token[c] = c <= ' ' || strings.IndexByte(`,;"()[]{}`, byte(c)) >= 0
		plain[c] = c < ' ' || c >= utf8.RuneSelf || c == '"' || c == '\\'
	}
	return token, plain
}()

func (s *scanner) token() []byte {
	start, end := s.pos, s.pos
	for end < len(s.buf) && !endsToken[s.buf[end]] {
		end++
	}
	s.pos = end
	return s.buf[start:end]
}

// plain passes a string or a whole number that is canonical as it stands, and returns it.
// At any other value it stays where it is, and returns nil.
func (s *scanner) plain() []byte {
	rest, n := s.buf[s.pos:], 1
	switch {
	case len(rest) == 0:
		return nil
	case rest[0] == '"':
		for n < len(rest) && !endsPlain[rest[n]] {
			n++
		}
		if n == len(rest) || rest[n] != '"' {
			return nil
		}
		n++
	case '1' <= rest[0] && rest[0] <= '9':
		for n < len(rest) && rest[n]-'0' <= 9 {
			n++
		}
		if n == len(rest) || !endsToken[rest[n]] || n > zeros {
			return nil
		}
	default:
		return nil
	}
	s.pos += n
	return rest[:n:n]
}

// atom reads a number, a constant or, in EDN, a keyword, symbol or character.
func (s *scanner) atom() {
	start := s.pos
	if s.edn && s.pos+1 < len(s.buf) && s.buf[s.pos] == '\\' {
		s.pos += 2
	}
	s.token()
	word := s.buf[start:s.pos]
	switch {
	case len(word) == 0:
		s.unexpected("a value")
	case isPlainInteger(word), string(word) == Null, string(word) == "true", string(word) == "false":
		s.out = append(s.out, word...)
	case s.edn && word[0] == ':':
		s.out = appendQuoted(s.out, word[1:])
	case s.edn && string(word) == "nil":
		s.out = append(s.out, Null...)
	case s.number(word):
	case s.edn:
		s.out = appendQuoted(s.out, word)
	case s.pos == len(s.buf):
		s.abort(errCutOff)
	default:
		s.fail("%q is not a JSON value", Brief(word))
	}
}

// zeros is the most that are written out in place of an exponent.
const zeros = 40

func isPlainInteger(word []byte) bool {
	for _, c := range word {
		if c < '0' || c > '9' {
			return false
		}
	}
	return len(word) == 1 || word[0] != '0' && len(word) <= zeros
}

var (
	jsonNumber = regexp.MustCompile(`^(-?)(0|[1-9]\d*)(?:\.(\d+))?(?:[eE]([-+]?\d{1,9}))?$`)
	ednNumber  = regexp.MustCompile(`^(?:\+|(-))?(\d+)(?:\.(\d*))?(?:[eE]([-+]?\d{1,9}))?[NM]?$`)
)

// number appends word, if it is a number, so that equal numbers are spelt alike.
// No digit is lost, however many there are.
func (s *scanner) number(word []byte) bool {
	if len(word) > 1 && word[0] == '-' && word[1] != '0' && isPlainInteger(word[1:]) {
		s.out = append(s.out, word...)
		return true
	}
	pattern := jsonNumber
	if s.edn {
		pattern = ednNumber
	}
	m := pattern.FindStringSubmatch(string(word))
	if m == nil {
		return false
	}
	s.respelt, s.decimal = true, bytes.ContainsAny(word, ".eE")
	exp, _ := strconv.Atoi(m[4]) // 0 where there is no exponent
	all := strings.TrimLeft(m[2]+m[3], "0")
	digits := strings.TrimRight(all, "0")
	exp += len(all) - len(digits) - len(m[3])
	switch point := len(digits) + exp; {
	case digits == "":
		s.out = append(s.out, '0')
	case exp >= 0 && exp <= zeros:
		s.out = append(s.out, m[1]+digits+strings.Repeat("0", exp)...)
	case exp < 0 && point > 0:
		s.out = append(s.out, m[1]+digits[:point]+"."+digits[point:]...)
	case exp < 0 && point >= -zeros:
		s.out = append(s.out, m[1]+"0."+strings.Repeat("0", -point)+digits...)
	default:
		s.out = fmt.Appendf(s.out, "%s%se%d", m[1], digits, exp)
	}
	return true
}

// quoted reads a string.
func (s *scanner) quoted() {
	start, end := s.pos, s.pos+1
	for end < len(s.buf) && !endsPlain[s.buf[end]] {
		end++
	}
	if end < len(s.buf) && s.buf[end] == '"' {
		s.pos = end + 1
		s.out = append(s.out, s.buf[start:s.pos]...)
		return
	}
	mark := len(s.out)
	s.out = append(s.out, s.buf[start:end]...)
	for s.pos = end; s.pos < len(s.buf); {
		switch c := s.buf[s.pos]; {
		case c == '"':
			s.pos++
			s.out = append(s.out, c)
			s.respelt = s.respelt || !bytes.Equal(s.out[mark:], s.buf[start:s.pos])
			return
		case c == '\\':
			s.escape()
		case c < ' ' && !s.edn:
			s.unexpected("the rest of a string")
		default:
			s.out = appendEscaped(s.out, c)
			s.pos++
		}
	}
	s.abort(errCutOff)
}

// escape appends what the backslash at pos stands for. Half of a surrogate pair
// has no UTF-8, so it stays an escape.
func (s *scanner) escape() {
	rest := s.buf[s.pos:]
	if r, ok := hexEscape(rest); ok {
		s.pos += 6
		if low, ok := hexEscape(rest[6:]); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
			r = utf16.DecodeRune(r, low)
			s.pos += 6
		}
		if utf16.IsSurrogate(r) {
			s.out = fmt.Appendf(s.out, `\u%04x`, r)
		} else {
			s.out = appendEscaped(s.out, []byte(string(r))...)
		}
		return
	}
	if len(rest) < 2 || rest[1] == 'u' && len(rest) < 6 {
		s.pos = len(s.buf)
		return
	}
	switch i := strings.IndexByte(`"\/bfnrt`, rest[1]); {
	case i >= 0:
		s.pos += 2
		s.out = appendEscaped(s.out, "\"\\/\b\f\n\r\t"[i])
	case s.edn: // Clojure prints a regular expression with its own escapes.
		s.pos += 2
		s.out = appendEscaped(s.out, rest[:2]...)
	default:
		s.fail("%q is not an escape of JSON", rest[:2])
	}
}

func hexEscape(b []byte) (rune, bool) {
	if len(b) < 6 || b[0] != '\\' || b[1] != 'u' {
		return 0, false
	}
	n, err := strconv.ParseUint(string(b[2:6]), 16, 16)
	return rune(n), err == nil
}

func appendQuoted(out, text []byte) []byte {
	return append(appendEscaped(append(out, '"'), text...), '"')
}

// appendEscaped escapes only what JSON requires. Bytes that are not UTF-8 are
// kept, so that two different strings never become one.
func appendEscaped(out []byte, text ...byte) []byte {
	for _, c := range text {
		switch {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c < ' ':
			out = fmt.Appendf(out, `\u%04x`, c)
		default:
			out = append(out, c)
		}
	}
	return out
}
