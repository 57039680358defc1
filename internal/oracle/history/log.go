package history

import (
	"bytes"
)

// readLog reads the operations among a Jepsen log's other output. They are lines
// such as "INFO jepsen.util - 3 :ok :cas [1 2]", or those of its history.txt,
// which have nothing before the process.
func readLog(in *input, p *pairer) error {
	var s scanner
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
		if op := operationIn(line, !whole); op != nil {
			s = scanner{buf: op, edn: true, out: s.out[:0]}
			r := record{line: in.line}
			if s.columns(&r); s.err != nil {
				return &Error{in.line, "the operation is cut off or malformed: " + Brief(bytes.TrimSpace(op))}
			}
			if err := p.add(&r); err != nil {
				return err
			}
		}
		in.advance(min(len(line)+1, len(in.rest())))
	}
	if len(p.ops) == 0 {
		return &Error{1, "the file is not a history: it is not JSON or EDN, and no line of it is an operation of a Jepsen log"}
	}
	return nil
}

// operationIn returns the part of a line from a client's number on, or nil if
// the line is other output. A last line without its end may be any start of one.
func operationIn(line []byte, unended bool) []byte {
	_, op, logged := bytes.Cut(line, []byte("jepsen.util"))
	if !logged {
		_, op, logged = bytes.Cut(line, []byte("jepsen.print"))
	}
	if op = bytes.TrimLeft(op, " \t-:"); !logged {
		op = bytes.TrimLeft(line, " \t")
	}
	afterNumber := bytes.TrimLeft(op, "0123456789")
	kind := bytes.TrimLeft(afterNumber, " \t")
	switch {
	case len(afterNumber) == len(op):
		return nil
	case logged && unended && len(kind) == 0:
		return op
	case len(kind) == len(afterNumber):
		return nil
	case logged && bytes.HasPrefix(kind, []byte(":")):
		return op
	}
	for _, known := range []string{":invoke", ":ok", ":fail", ":info"} {
		if bytes.HasPrefix(kind, []byte(known)) || unended && len(kind) > 0 && bytes.HasPrefix([]byte(known), kind) {
			return op
		}
	}
	return nil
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
