package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/testenv"
)

// summarize prints the outcome of the tiers up to final, and reports whether it is
// green: some test passed, none failed or was lost, and, if strict, none was skipped.
func (l *testLog) summarize(out io.Writer, final testenv.Tier, strict bool) bool {
	count, broken := map[string]int{}, false
	lacking := map[string][]entry{}
	for _, e := range sorted(l.last) {
		switch {
		case e.name == "":
			broken = broken || e.action == failed
		case e.action == left && before(final, testenv.Tier(e.detail)):
			count[left]++
		case e.action == skipped:
			count[skipped]++
			what, _, _ := strings.Cut(e.detail, ": ")
			lacking[what] = append(lacking[what], e)
		case e.action == passed:
			count[passed]++
		default:
			count[failed]++
			fmt.Fprintf(out, "FAILED %s%s\n", e.test, map[string]string{
				left: ": its tier never ran it", started: ": it never ended", waiting: ": its turn never came",
			}[e.action])
		}
	}
	for _, what := range slices.Sorted(maps.Keys(lacking)) {
		printLacking(out, lacking[what])
	}
	if count[left] > 0 {
		fmt.Fprintf(out, "%d left to the tiers of make test-all\n", count[left])
	}
	fmt.Fprintf(out, "%d passed, %d failed, %d skipped\n", count[passed], count[failed], count[skipped])
	return count[passed] > 0 && count[failed] == 0 && !broken && (!strict || count[skipped] == 0)
}

// printLacking tells of tests that lack one thing. Their names are in the log.
func printLacking(out io.Writer, tests []entry) {
	count := map[string]int{}
	for _, e := range tests {
		count[test{pkg: e.pkg}.String()]++
	}
	var where []string
	for _, pkg := range slices.Sorted(maps.Keys(count)) {
		where = append(where, fmt.Sprintf("%d in %s", count[pkg], pkg))
	}
	lack := cmp.Or(tests[0].detail, "something that the test does not state")
	fmt.Fprintf(out, "NOT PROVEN without %s\n    %s\n", lack, strings.Join(where, ", "))
}
