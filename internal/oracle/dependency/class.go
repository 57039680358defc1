package dependency

import (
	"fmt"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// The classes of cycle. That of one which needs the order of a process, or real time, has an ending that says so.
const (
	G0           = "G0"
	G1c          = "G1c"
	GSingle      = "G-single"
	GNonadjacent = "G-nonadjacent"
	G2Item       = "G2-item"
	ByProcess    = "-process"
	ByRealTime   = "-realtime"
)

// Shorten starts a cycle at its first transaction and takes out the hubs. It makes one of each two edges
// in a row that are of one process, or that joins accepts. That may be nil.
func Shorten(cycle []Edge, joins func(a, b Edge) bool) []Edge {
	first := slices.Index(cycle, slices.MinFunc(cycle, func(a, b Edge) int { return int(a.From - b.From) }))
	var short []Edge
	for _, e := range slices.Concat(cycle[first:], cycle[:first]) {
		n := len(short) - 1
		if e.Kind&(Onward|Later) != 0 ||
			n >= 0 && (e.Kind&short[n].Kind == Process || joins != nil && joins(short[n], e)) {
			short[n].To = e.To
		} else {
			short = append(short, e)
		}
	}
	return short
}

// Classify names a cycle. Given one for each case of a proof, it names the least grave, which is all
// that is certain: the history has that or a graver.
func Classify(cycles ...[]Edge) string {
	var kinds Kind
	most, adjacent := 0, false
	for _, cycle := range cycles {
		cycle, misses := Shorten(cycle, nil), 0
		for i, e := range cycle {
			if kinds |= e.Kind; e.Kind == RW {
				misses++
				adjacent = adjacent || cycle[(i+1)%len(cycle)].Kind == RW
			}
		}
		most = max(most, misses)
	}
	class := G0
	switch {
	case adjacent:
		class = G2Item
	case most > 1:
		class = GNonadjacent
	case kinds&(RW|Claim) != 0, len(cycles) > 1:
		// Only a level that forbids lost updates leaves an order of writes no way out.
		class = GSingle
	case kinds&WR != 0:
		class = G1c
	}
	switch {
	case kinds&RT != 0:
		return class + ByRealTime
	case kinds&Process != 0:
		return class + ByProcess
	}
	return class
}

// Message is the sentence for a class, given what each that has no ending means in a model.
func Message(class string, meanings map[string]string, level consistency.Level) string {
	meaning := meanings[class]
	if strings.HasSuffix(class, ByRealTime) {
		meaning = "Transactions took effect in an order that real time rules out"
	} else if strings.HasSuffix(class, ByProcess) {
		meaning = "Transactions took effect in another order than their process ran them in"
	}
	return fmt.Sprintf("%s, which %s forbids.", meaning, level)
}

// Allowed tells of the anomalies that a history has, and that its level lets pass.
func Allowed(anomalies history.Violations, level consistency.Level) (notes []oracle.Note) {
	for _, a := range anomalies {
		text := fmt.Sprintf("The history has the anomaly %s, which %s allows. For example:", a.Class, level)
		for _, step := range a.Witness.Steps {
			text += " " + step.Text
		}
		notes = append(notes, oracle.Note{Kind: a.Class, Text: text})
	}
	return notes
}
