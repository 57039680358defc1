package history

import (
	"bytes"
	"slices"
	"strings"
)

// Excerpt shortens a list of more than room bytes to its ends and the elements at
// fault, each with its neighbours if there is room. Any other value is made Brief.
func Excerpt(list []byte, room int, atFault func(element []byte) bool) string {
	if len(list) <= room {
		return string(list)
	} else if !IsList(list) || len(list) == len("[]") {
		return Brief(list)
	}
	// Twice shows that an element repeats, and the rest would only bury it.
	const mostRepeats = 3
	elements, repeats := slices.Collect(Elements(list)), map[string]int{}
	var faults []int
	for i, e := range elements {
		if atFault(e) && repeats[string(e)] < mostRepeats {
			repeats[string(e)]++
			faults = append(faults, i)
		}
	}
	last := len(elements) - 1
	shown := append([]int{0, last}, faults...)
	more := slices.Concat(shown, []int{min(1, last), max(0, last-1)})
	for _, i := range faults {
		more = append(more, max(0, i-1), min(last, i+1))
	}
	if text := only(elements, more); len(text) <= room {
		return text
	}
	return only(elements, shown)
}

// only spells a list with a mark in place of each run of elements that is not shown.
func only(elements [][]byte, shown []int) string {
	var parts []string
	next := 0
	for _, i := range slices.Compact(slices.Sorted(slices.Values(shown))) {
		if i > next {
			parts = append(parts, "…")
		}
		parts, next = append(parts, Brief(elements[i])), i+1
	}
	return "[" + strings.Join(parts, ",") + "]"
}

// Showing is the Excerpt of a list that fits a sentence, and keeps some elements in sight.
func Showing(list []byte, elements ...[]byte) string {
	return Excerpt(list, briefBytes, func(e []byte) bool {
		return slices.ContainsFunc(elements, func(shown []byte) bool { return bytes.Equal(e, shown) })
	})
}

// Beside is Showing the first element at which a list differs from another.
func Beside(list, other []byte) string {
	others := slices.Collect(Elements(other))
	for e := range Elements(list) {
		if len(others) == 0 || !bytes.Equal(e, others[0]) {
			return Showing(list, e)
		}
		others = others[1:]
	}
	return Showing(list)
}
