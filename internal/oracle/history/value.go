package history

import (
	"bytes"
	"encoding/json"
	"iter"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Null is the value that stands for none.
const Null = "null"

// Canonical rewrites one value, in JSON or EDN, as canonical JSON.
func Canonical(text []byte) ([]byte, error) {
	s := scanner{buf: text, edn: !json.Valid(text)}
	s.value(0)
	if s.space(); s.pos < len(s.buf) {
		s.fail("more follows the value")
	}
	return s.out, s.err
}

// IsList reports whether a canonical value is an array.
func IsList(v []byte) bool { return len(v) > 0 && v[0] == '[' }

// Elements yields the elements of a canonical array, and nothing for any other value.
func Elements(v []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if !IsList(v) {
			return
		}
		for rest := v[1 : len(v)-1]; len(rest) > 0; {
			n := elementLen(rest)
			if !yield(rest[:n:n]) {
				return
			}
			rest = rest[min(n+1, len(rest)):]
		}
	}
}

// elementLen is the offset of the first comma outside any string or bracket.
func elementLen(v []byte) int {
	depth := 0
	for i := 0; i < len(v); i++ {
		switch v[i] {
		case ',':
			if depth == 0 {
				return i
			}
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		case '"':
			for i++; i < len(v) && v[i] != '"'; i++ {
				if v[i] == '\\' {
					i++
				}
			}
		}
	}
	return len(v)
}

// Unpack puts the elements of an array in parts, and reports whether they fit exactly.
func Unpack(v []byte, parts [][]byte) bool {
	n := 0
	for e := range Elements(v) {
		if n == len(parts) {
			return false
		}
		parts[n] = e
		n++
	}
	return n == len(parts)
}

// Pair takes apart an array of two.
func Pair(v []byte) (first, second []byte, ok bool) {
	var parts [2][]byte
	ok = Unpack(v, parts[:])
	return parts[0], parts[1], ok
}

// Text is the content of a canonical string, and the JSON of any other value. It
// keeps what is not Unicode, where encoding/json would make all of that alike.
func Text(v []byte) string {
	if len(v) == 0 || v[0] != '"' {
		return string(v)
	}
	var text strings.Builder
	for rest := v[1 : len(v)-1]; ; {
		i := bytes.IndexByte(rest, '\\')
		if i < 0 {
			text.Write(rest)
			return text.String()
		}
		text.Write(rest[:i])
		switch r, isHex := hexEscape(rest[i:]); {
		case !isHex:
			text.WriteByte(rest[i+1])
			rest = rest[i+2:]
		case utf16.IsSurrogate(r):
			text.Write(rest[i : i+6])
			rest = rest[i+6:]
		default:
			text.WriteRune(r)
			rest = rest[i+6:]
		}
	}
}

// briefBytes is the most that a value takes of a sentence.
const briefBytes = 63

// Brief shortens a value, in the middle, to fit a sentence. A list is cut between elements, unless
// those at both its ends are too long.
func Brief(v []byte) string {
	const half = (briefBytes - len("…")) / 2
	if len(v) <= briefBytes {
		return string(v)
	}
	head, tail := half, len(v)-half
	if start, end := between(v, head, tail); start > len("[") || end < len(v)-len("]") {
		return string(v[:start]) + "…" + string(v[end:])
	}
	for head > 0 && !utf8.RuneStart(v[head]) {
		head--
	}
	for tail < len(v) && !utf8.RuneStart(v[tail]) {
		tail++
	}
	return string(v[:head]) + "…" + string(v[tail:])
}

// between widens the part of a list from head to tail to whole elements.
func between(list []byte, head, tail int) (start, end int) {
	start, end = len("["), len(list)-len("]")
	comma := 0
	for e := range Elements(list) {
		if comma += len(e) + 1; comma < head {
			start = comma + 1
		} else if comma >= tail {
			return start, comma
		}
	}
	return start, end
}

// Integer reads a canonical value that is a whole number of 64 bits.
func Integer(v []byte) (n int64, ok bool) {
	const safeDigits = 18
	if len(v) > safeDigits && v[0] != '"' || len(v) > 0 && v[0] == '-' {
		if n, err := strconv.ParseInt(string(v), 10, 64); err == nil {
			return n, true
		}
		return 0, false
	}
	for _, c := range v {
		if c-'0' > 9 {
			return 0, false
		}
		n = 10*n + int64(c-'0')
	}
	return n, len(v) > 0
}
