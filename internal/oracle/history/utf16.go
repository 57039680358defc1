package history

import (
	"encoding/binary"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/transform"
)

// fromUTF16 decodes UTF-16. Half of a surrogate pair becomes its escape, where
// x/text would make every such half one character, and so different texts equal.
type fromUTF16 struct {
	transform.NopResetter
	order binary.ByteOrder
}

func (d fromUTF16) Transform(dst, src []byte, atEOF bool) (written, used int, err error) {
	for used < len(src) {
		rest, out := src[used:], dst[written:written]
		switch {
		case len(dst)-written < len(`\ud800`):
			return written, used, transform.ErrShortDst
		case len(rest) < 4 && !atEOF:
			return written, used, transform.ErrShortSrc
		case len(rest) == 1:
			return written + utf8.EncodeRune(dst[written:], utf8.RuneError), len(src), nil
		}
		r, pair := rune(d.order.Uint16(rest)), utf8.RuneError
		if len(rest) >= 4 {
			pair = utf16.DecodeRune(r, rune(d.order.Uint16(rest[2:])))
		}
		switch used += 2; {
		case pair != utf8.RuneError:
			out, used = utf8.AppendRune(out, pair), used+2
		case utf16.IsSurrogate(r):
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = utf8.AppendRune(out, r)
		}
		written += len(out)
	}
	return written, used, nil
}
