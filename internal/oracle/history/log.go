package history

import (
	"unicode/utf8"

	"bytes"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// readLog reads the operations among a Jepsen log's other output. They are lines
// such as "INFO jepsen.util - 3 :ok :cas [1 2]". Those of a history.txt have
// nothing before the process; in a log, such lines only repeat earlier ones.
func readLog(in *input, p *pairer) error {
	var s scanner
	bare := bareStart.Match(in.rest())
	for len(in.rest()) > 0 || !in.eof {
		line, whole := in.rest(), false
		if end := bytes.IndexAny(line, "\r\n"); end >= 0 {
			line, whole = line[:end], true
		}
		if !whole && !in.eof {
			if err := in.fill(); err != nil {
				return err
			}
			continue
		}
		op := bytes.TrimLeft(line, " \t")
		if !bare {
			op = logged(line)
		}
		unread := op
		if isOperation(op, !whole) || isNamedClient(op) {
			s = scanner{buf: op, edn: true, out: s.out[:0]}
			r := record{line: in.line}
			if !bare {
				r.fields[fieldTime] = loggedAt(line)
			}
			if s.columns(&r); s.err != nil {
				return &Error{in.line, "the operation is cut off or malformed: " + Brief(bytes.TrimSpace(op))}
			}
			if !whole && !endsToken[op[len(op)-1]] && s.pos == len(op) && mayGoOn(r.fields[fieldValue], p.ops) {
				return &Error{in.line, "the file may be cut off within its last value; if it is whole, end the line: " + Brief(op)}
			}
			if err := p.add(&r); err != nil {
				return err
			}
			unread = op[s.pos:]
		} else if len(p.ops) > 0 && bytes.Contains(line, []byte("jepsen.core")) && bytes.Contains(line, []byte("Running test")) {
			return &Error{in.line, "a second test begins, on a system that starts afresh: check each test's part of the log by itself"}
		} else if hidesOperation(line) {
			return &Error{in.line, "an operation is in another encoding than the file's start: save it all as UTF-8"}
		}
		if len(unread) > 0 && buried.Match(unread) {
			return &Error{in.line, "an operation is mixed with other output, so it cannot be read: " + Brief(bytes.TrimSpace(line))}
		}
		in.advance(min(len(line)+1, len(in.rest())))
	}
	if len(p.ops) == 0 {
		return &Error{1, "the file is not a history: it is not JSON or EDN, and no line of it is an operation of a Jepsen log"}
	}
	return nil
}

var bareStart = regexp.MustCompile(`\A(\d+|:nemesis)[ \t]+:(invoke|ok|fail|info)\s`)

var namedStart = regexp.MustCompile(`\A:?([a-zA-Z][\w.-]*)[ \t]+:(invoke|ok|fail|info)\s`)

// buried finds an operation in what would be passed over. Were that a completion,
// what it saw would go unjudged.
var buried = regexp.MustCompile(`\d[ \t]+:?(invoke|ok|fail|info)[ \t]+:?(` + strings.Join(modelled, "|") + `)[ \t]`)

// hidesOperation reports whether a line is an operation that was garbled, as when one
// program appends UTF-16 to another's UTF-8, or the other way round.
func hidesOperation(line []byte) bool {
	if !bytes.ContainsFunc(line, func(r rune) bool { return r == 0 || r >= utf8.RuneSelf }) || buried.Match(line) {
		return false
	}
	orders := []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian}
	return slices.ContainsFunc(orders, func(e unicode.Endianness) bool {
		raw, _ := unicode.UTF16(e, unicode.IgnoreBOM).NewEncoder().Bytes(line)
		return buried.Match(bytes.ReplaceAll(raw, []byte{0}, nil))
	})
}

// isNamedClient reports whether a message is the operation of a client that has a name in place of a number.
func isNamedClient(message []byte) bool {
	m := namedStart.FindSubmatch(message)
	return m != nil && string(m[1]) != "nemesis"
}

// mayGoOn reports whether a value that ends a file is also how a longer one
// begins: nil, or one that the history has.
func mayGoOn(value []byte, ops []*Op) bool {
	start := bytes.TrimSuffix(value, []byte(`"`))
	longer, err := regexp.Compile(`(\A|[\[,])` + regexp.QuoteMeta(string(start)) + `[\w.-]`)
	return err == nil && (longer.MatchString(`"nil"`) || slices.ContainsFunc(ops, func(op *Op) bool { return longer.Match(op.Value) }))
}

// logged returns the message of a line from the logger of operations, or nil.
func logged(line []byte) []byte {
	before, message, _ := bytes.Cut(line, []byte("jepsen.util"))
	if bytes.Contains(before, []byte("jepsen.print")) {
		_, message, _ = bytes.Cut(line, []byte("jepsen.print"))
	}
	return bytes.TrimLeft(message, " \t-:")
}

// isOperation reports whether a message is a client's number and then a keyword.
// A last line without its end may have been cut off before the keyword.
func isOperation(message []byte, unended bool) bool {
	afterNumber := bytes.TrimLeft(message, "0123456789")
	rest := bytes.TrimLeft(afterNumber, " \t")
	return len(afterNumber) < len(message) &&
		(unended && len(rest) == 0 || len(rest) < len(afterNumber) && bytes.HasPrefix(rest, []byte(":")))
}

// columns reads the process, type, f and value of a logged operation. What
// follows them is its error, in any form.
func (s *scanner) columns(r *record) {
	for _, field := range []int{fieldProcess, fieldType, fieldF, fieldValue} {
		mark := len(s.out)
		s.value(1)
		r.fields[field] = s.out[mark:]
	}
	if rest := bytes.TrimSpace(s.buf[s.pos:]); len(rest) > 0 {
		r.fields[fieldError] = appendQuoted(nil, rest)
	}
}
