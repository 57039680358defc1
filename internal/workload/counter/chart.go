package counter

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// chart draws a counter's reads between the least and the most that it can have held.
func chart(_ json.RawMessage, _, all []oracle.Op) workload.Chart {
	var least, most, reads []workload.Point
	for _, op := range all {
		n := float64(valueOf(op))
		widens, narrows := &most, &least
		if n < 0 {
			widens, narrows = narrows, widens
		}
		switch {
		case isAnswer(op):
			reads = append(reads, workload.Point{At: op.Return, Value: n})
		case op.F == Add.F && op.Type != oracle.Fail:
			if *widens = append(*widens, workload.Point{At: op.Invoke, Value: n}); op.Type == oracle.Ok {
				*narrows = append(*narrows, workload.Point{At: op.Return, Value: n})
			}
		}
	}
	return workload.Chart{
		Caption: "What each read returned, and the least and the most that the counter can have held. " +
			"A read that is up to date was between the lines at some moment while it was open.",
		Lines: []workload.Line{
			{Name: "at least", Points: running(least)},
			{Name: "at most", Points: running(most)},
			{Name: "read", Dots: true, Points: inOrder(reads)},
		},
	}
}

func inOrder(points []workload.Point) []workload.Point {
	slices.SortFunc(points, func(a, b workload.Point) int { return cmp.Compare(a.At, b.At) })
	return points
}

// running turns changes into what they come to.
func running(changes []workload.Point) []workload.Point {
	for i := range inOrder(changes)[min(1, len(changes)):] {
		changes[i+1].Value += changes[i].Value
	}
	return changes
}
