package text

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// hidden reports whether a terminal or a page would obey r, or a reader would not see it.
func hidden(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r > '~'
	}
	return !unicode.IsGraphic(r) ||
		unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// Escape spells, as Go does, each invalid byte and each character that would be
// obeyed or not be seen. It keeps newlines and tabs.
func Escape(s string) string { return escape(s, "\n\t") }

// OneLine is Escape for newlines and tabs too, so that s stays on its line and in its column.
func OneLine(s string) string { return escape(s, "") }

func escape(s, keep string) string {
	var b strings.Builder
	done := 0
	for i := 0; i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		if r == utf8.RuneError && size == 1 || hidden(r) && !strings.ContainsRune(keep, r) {
			b.WriteString(s[done:i])
			b.WriteString(strings.Trim(strconv.QuoteToASCII(s[i:i+size]), `"`))
			done = i + size
		}
		i += size
	}
	return b.String() + s[done:]
}

// EscapeJSON is Escape for what encoding/json wrote. The document keeps its values and its layout.
func EscapeJSON(doc []byte) []byte {
	escaped := make([]byte, 0, len(doc))
	for _, r := range string(doc) {
		// Within a string, encoding/json has escaped all below the space.
		if r < ' ' || !hidden(r) {
			escaped = utf8.AppendRune(escaped, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return escaped
}
