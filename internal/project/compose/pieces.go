package compose

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/compose-spec/compose-go/v2/template"
)

// minPiece leaves an ordinary text whole.
const minPiece = 256

// dollar matches $$, a ${...} that holds no brace, or else the start of any other.
var dollar = regexp.MustCompile(`\$\$|\$\{(?:\w+(?::?[-+?][^{}\n]*)?\})?`)

// pieces cuts a text into parts that can be filled in apart. It cuts only
// before the first ${...} that holds a brace, whose end compose-go finds in its own way.
func pieces(text string) []string {
	var all []string
	for end := 0; ; {
		at := dollar.FindStringIndex(text[end:])
		if at == nil || text[end+at[0]:end+at[1]] == "${" {
			return append(all, text)
		}
		if end += at[1]; end >= minPiece {
			all, text, end = append(all, text[:end]), text[end:], 0
		}
	}
}

// fillIn gives compose-go a piece at a time, since it reads the rest of a line again for each default.
func fillIn(text string, lookup template.Mapping) (string, error) {
	var filled strings.Builder
	var first error
	for _, piece := range pieces(text) {
		result, err := template.Substitute(piece, lookup)
		filled.WriteString(result)
		first = cmp.Or(first, err)
	}
	return filled.String(), first
}
