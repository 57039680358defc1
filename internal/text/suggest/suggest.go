// Package suggest tells a user what they may have meant.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// For returns ` (did you mean "x"?)` if one of known is near to word, and
// otherwise lists them, in the same shape.
func For(word string, known []string) string {
	best, least := "", min(len(word)/3+2, 4)
	for _, k := range known {
		if d := levenshtein.ComputeDistance(strings.ToLower(word[:min(len(word), 100)]), strings.ToLower(k)); d < least {
			best, least = k, d
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf(" (did you mean %q?)", best)
	case len(known) == 0:
		return ""
	}
	return " (known: " + strings.Join(known, ", ") + ")"
}
