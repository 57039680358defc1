package history

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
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

// Showing is the Excerpt of a list that fits a sentence, and keeps in sight some elements, or their gaps.
func Showing(list []byte, elements ...[]byte) string {
	beside := BesideGaps(list, elements)
	return Excerpt(list, briefBytes, func(e []byte) bool {
		return beside[string(e)] || slices.ContainsFunc(elements, func(v []byte) bool { return bytes.Equal(e, v) })
	})
}

// BesideGaps returns, if a list is of rising integers, those on each side of any of some values that it lacks.
func BesideGaps(list []byte, values [][]byte) map[string]bool {
	var numbers []int64
	if json.Unmarshal(list, &numbers) != nil || !slices.IsSorted(numbers) {
		return nil
	}
	beside := map[string]bool{}
	for _, v := range values {
		n, whole := Integer(v)
		if at, held := slices.BinarySearch(numbers, n); whole && !held && at > 0 && at < len(numbers) {
			beside[fmt.Sprint(numbers[at-1])], beside[fmt.Sprint(numbers[at])] = true, true
		}
	}
	return beside
}

// Beside is Showing the first element at which a list differs from another. Any other value
// is shown around the first byte that differs.
func Beside(list, other []byte) string {
	if !IsList(list) {
		return around(list, Shared(list, other))
	}
	others := slices.Collect(Elements(other))
	for e := range Elements(list) {
		if len(others) == 0 || !bytes.Equal(e, others[0]) {
			return Showing(list, e)
		}
		others = others[1:]
	}
	return Showing(list)
}

// Shared counts the bytes with which two values begin alike.
func Shared(a, b []byte) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// around is Brief, but keeps one place of a value in sight.
func around(v []byte, at int) string {
	const margin = briefBytes / 5
	if len(v) <= briefBytes || at < 2*margin || at >= len(v)-2*margin {
		return Brief(v)
	}
	cut := func(i int) int {
		for i > 0 && !utf8.RuneStart(v[i]) {
			i--
		}
		return i
	}
	return fmt.Sprintf("%s…%s…%s", v[:cut(margin)], v[cut(at-margin):cut(at+margin)], v[cut(len(v)-margin):])
}
