// Package text reads text as people save and type it, and makes text from
// elsewhere safe to show.
package text

import (
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader reads a file as UTF-8 with no byte order mark. With a mark, the file may be UTF-16.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Decode is NewReader for a file that is in memory.
func Decode(raw []byte) []byte {
	// Its decoders take any bytes, so there is no error.
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return decoded
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// DecodeLines is Decode, with LF at the end of each line.
func DecodeLines(raw []byte) string { return lineEnds.Replace(string(Decode(raw))) }
