package present

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// Excerpt is Op in about room characters. It leaves out of a list, or of a transaction, only
// what the finding's sentences do not name, so it is longer if they name much.
func Excerpt(f schema.Finding, op oracle.Op, room int) string {
	if whole := Op(f.Oracle, op); utf8.RuneCountInString(whole) <= room {
		return whole
	}
	steps := ExcerptSteps(f, op, min(room, 60))
	if utf8.RuneCountInString(strings.Join(steps, "; ")) > room {
		named := namedBy(f)
		for i, step := range steps {
			if i > 0 && i < len(steps)-1 && !slices.ContainsFunc(word.FindAllString(step, -1), named) {
				steps[i] = "…"
			}
		}
		steps = slices.CompactFunc(steps, func(a, b string) bool { return a == "…" && b == "…" })
	}
	return strings.Join(steps, "; ")
}

// ExcerptSteps is Steps with each list that was read shortened in that way.
func ExcerptSteps(f schema.Finding, op oracle.Op, room int) []string {
	steps, named := Steps(f.Oracle, op), namedBy(f)
	for i, step := range steps {
		subject, value, reads := strings.Cut(step, " → ")
		if !reads || utf8.RuneCountInString(step) <= room {
			continue
		}
		if list, err := history.Canonical([]byte(value)); err == nil && history.IsList(list) {
			beside := history.BesideGaps(list, word.FindAll([]byte(prose(f)), -1))
			steps[i] = subject + " → " + history.Excerpt(list, room-len(subject)-len(" → "), func(e []byte) bool {
				return beside[string(e)] || named(history.Brief(e)) || namesParts(named, e)
			})
		}
	}
	return steps
}

// namesParts reports whether an element is a list, such as a log's [offset value], whose parts are all named.
func namesParts(named func(string) bool, element []byte) bool {
	parts := slices.Collect(history.Elements(element))
	return parts != nil && !slices.ContainsFunc(parts, func(part []byte) bool {
		return !named(history.Brief(part)) && !named(history.Text(part))
	})
}

var (
	// word matches a run of what values are spelt with. The position of an operation keeps its #.
	word = regexp.MustCompile(`#?-?[\pL\d_]+(\.\d+)?`)
	// quotedList matches a list that a sentence quotes whole, or shortened.
	quotedList = regexp.MustCompile(`\b(as|read) \[\S*\]`)
	// filler is what both sentences and operations are worded with.
	filler = []string{"to", "read", "append", "null"}
)

// prose is a finding's sentences, without the lists that they quote.
func prose(f schema.Finding) string {
	sentences := []string{f.Message}
	for _, step := range f.Witness.Steps {
		sentences = append(sentences, step.Text)
	}
	return quotedList.ReplaceAllString(strings.Join(sentences, "\n"), "")
}

// namedBy returns a test of whether a finding's sentences name a value, other than within a list.
func namedBy(f schema.Finding) func(value string) bool {
	text, words := prose(f), map[string]bool{}
	for _, w := range word.FindAllString(text, -1) {
		words[w] = !slices.Contains(filler, w)
	}
	return func(value string) bool {
		return words[value] || strings.ContainsAny(value, `"[{`) && strings.Contains(text, value)
	}
}
