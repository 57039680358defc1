package history

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/transform"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Read reads a history and pairs its records, in order of invocation. The form
// and the compression are told from the content. An operation still open at the
// end is info, and entries of Jepsen's nemesis count only as positions.
//
// used bounds the memory that the operations and a checker's tables for them
// take. Once that passes memory, the error is ErrTooLarge.
func Read(r io.Reader, memory int64) (ops []*Op, used int64, err error) {
	text, done, err := decode(r)
	if err != nil {
		return nil, 0, &Error{1, "the file cannot be unpacked: " + err.Error()}
	}
	defer done()
	in := &input{src: text, line: 1, memory: memory, buf: make([]byte, 0, window)}
	p := newPairer(memory)
	if err := in.skipBlank(); err != nil {
		return nil, 0, err
	}
	head, line := bytes.Clone(in.rest()[:min(len(in.rest()), headBytes)]), in.line
	if isJSON, isEDN := sniff(in.rest()); isJSON || isEDN {
		err = readRecords(in, p, isEDN)
	} else {
		err = readLog(in, p)
	}
	if err != nil && len(p.ops) == 0 {
		if why := otherForm(head); why != "" {
			return nil, 0, &Error{line, why}
		}
	}
	return p.ops, p.used, cmp.Or(err, p.finish())
}

var ednTag = regexp.MustCompile(`\A#(_|[\w./-]*\s*([{\[]|\z))`)

// sniff tells the form of a file from how it begins. What is neither JSON nor EDN
// is taken for a log, whose lines may well begin with a bracket.
func sniff(head []byte) (isJSON, isEDN bool) {
	s := scanner{buf: head, edn: true}
	c := s.space()
	if c == '[' || c == '(' {
		s.pos++
		if c = s.space(); c == ']' || c == ')' {
			return false, true
		}
	}
	if c != '{' {
		return false, s.pos == len(head) || ednTag.Match(head[s.pos:])
	}
	s.pos++
	isJSON = s.space() == '"' && head[0] != '('
	return isJSON, !isJSON
}

// decode undoes compression, a byte order mark and UTF-16.
func decode(r io.Reader) (text io.Reader, done func(), err error) {
	b, done := bufio.NewReader(r), func() {}
	switch {
	case startsWith(b, "\x1f\x8b"):
		z, err := gzip.NewReader(b)
		if err != nil {
			return nil, nil, err
		}
		b = bufio.NewReader(&sticky{r: z})
	case startsWith(b, "\x28\xb5\x2f\xfd"), startsWith(b, "\x50\x2a\x4d\x18"):
		z, err := zstd.NewReader(b, zstd.WithDecoderMaxWindow(128<<20), zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, nil, err
		}
		b, done = bufio.NewReader(&sticky{r: z}), z.Close
	}
	for mark, decoder := range byteOrderMarks {
		if startsWith(b, mark) {
			_, err = b.Discard(len(mark))
			return transform.NewReader(b, decoder), done, err
		}
	}
	return b, done, nil
}

var byteOrderMarks = map[string]transform.Transformer{
	"\xef\xbb\xbf": transform.Nop,
	"\xff\xfe":     fromUTF16{order: binary.LittleEndian},
	"\xfe\xff":     fromUTF16{order: binary.BigEndian},
}

func startsWith(b *bufio.Reader, magic string) bool {
	head, _ := b.Peek(len(magic)) // the next read meets the error again
	return string(head) == magic
}

// sticky repeats a reader's first error, which a look ahead would otherwise use up.
type sticky struct {
	r   io.Reader
	err error
}

func (s *sticky) Read(p []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.r.Read(p)
	}
	return n, s.err
}

// window is how much of a file is held at once, unless one record is longer.
const window = 128 << 10

// input is the part of a file that has been read and not yet used.
type input struct {
	src    io.Reader
	buf    []byte
	pos    int
	line   int // of pos
	eof    bool
	memory int64
}

func (in *input) rest() []byte { return in.buf[in.pos:] }

// lineAt is the line of an offset in rest.
func (in *input) lineAt(offset int) int {
	return in.line + bytes.Count(in.rest()[:offset], []byte{'\n'})
}

func (in *input) advance(n int) {
	in.line = in.lineAt(n)
	in.pos += n
}

// skipBlank passes the white space that a file begins with, and fills the buffer with what follows.
func (in *input) skipBlank() error {
	for {
		if err := in.fill(); err != nil {
			return err
		}
		blank := len(in.rest()) - len(bytes.TrimLeft(in.rest(), " \t\r\n"))
		if in.advance(blank); blank == 0 {
			return nil
		}
	}
}

// fill makes rest longer, or sets eof.
func (in *input) fill() error {
	rest := in.rest()
	switch {
	case len(rest) > MaxRecord:
		return &Error{in.line, fmt.Sprintf("a record or line is longer than the limit of %d MiB", MaxRecord>>20)}
	case len(rest) > window && int64(len(rest))*bytesPerScanned > in.memory:
		return fmt.Errorf("%w, from line %d on", ErrTooLarge, in.line)
	case len(rest) > cap(in.buf)/2 && !in.eof:
		in.buf = make([]byte, 0, min(2*cap(in.buf), MaxRecord+1))
	}
	in.buf, in.pos = append(in.buf[:0], rest...), 0
	for len(in.buf) < cap(in.buf) && !in.eof {
		n, err := in.src.Read(in.buf[len(in.buf):cap(in.buf)])
		in.buf = in.buf[:len(in.buf)+n]
		if in.eof = errors.Is(err, io.EOF); err != nil && !in.eof {
			return &Error{in.lineAt(len(in.buf)), "the file is cut off or damaged: " + err.Error()}
		}
	}
	return nil
}
