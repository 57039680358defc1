package idmap

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// maxSpans keeps a map within the one page that the kernel reads of it.
const maxSpans = 100

// granted returns own, and then the ids that the text of /etc/subuid or /etc/subgid gives to any of an account's
// names, in the order of the file. No id comes twice, which the kernel would refuse.
func granted(text string, own int, names ...string) []Span {
	spans := []Span{{own, 1}}
	for line := range strings.Lines(text) {
		fields := strings.Split(strings.TrimSpace(line), ":")
		if len(fields) != 3 || fields[0] == "" || !slices.Contains(names, fields[0]) {
			continue
		}
		first, badFirst := strconv.ParseUint(fields[1], 0, 32)
		n, badCount := strconv.ParseUint(fields[2], 0, 32)
		if badFirst == nil && badCount == nil {
			n = min(n, uint64(most-count(spans)), 1<<32-1-first)
			spans = append(spans, Span{int(first), int(n)}.Without(spans...)...)
		}
	}
	return spans[:min(len(spans), maxSpans)]
}

// Without returns the parts of s that none of taken has.
func (s Span) Without(taken ...Span) (parts []Span) {
	next := s.First
	for _, t := range append(sorted(taken), Span{First: s.end()}) {
		if end := min(t.First, s.end()); end > next {
			parts = append(parts, Span{next, end - next})
		}
		next = max(next, t.end())
	}
	return parts
}

func sorted(spans []Span) []Span {
	return slices.SortedFunc(slices.Values(spans), func(a, b Span) int { return cmp.Compare(a.First, b.First) })
}

// mapped returns the ids that a uid_map or gid_map gives its namespace, from 0 to the first that is missing. Each
// line stays a Span of its own, since no line of a nested namespace's map may reach over two of its parent's.
func mapped(text string) (spans []Span) {
	var all []Span
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) == 3 {
			first, _ := strconv.Atoi(fields[0])
			n, _ := strconv.Atoi(fields[2])
			all = append(all, Span{first, min(n, most-first)})
		}
	}
	for _, s := range sorted(all) {
		if s.First == count(spans) && s.Count > 0 {
			spans = append(spans, s)
		}
	}
	return spans
}
