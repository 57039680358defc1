package log

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// chart draws the offsets of the log at fault, as sends were given them and as polls reached them.
func chart(options json.RawMessage, witness, all []oracle.Op) workload.Chart {
	f := rulesOf(options).faultIn(witness, all)
	if f == nil {
		return workload.Chart{}
	}
	sent := workload.Line{Name: "offset given to a send", Dots: true}
	polled := workload.Line{Name: "last offset of a poll", Dots: true}
	for _, op := range all {
		told, line := toldBy(op), &polled
		if op.F == Send.F {
			line = &sent
		}
		if op.Key == f.by.Key && told != nil {
			line.Points = append(line.Points, workload.Point{At: op.Return, Value: float64(told[len(told)-1].offset)})
		}
	}
	wrong := workload.Line{
		Name: "offset at fault", Dots: true, Points: []workload.Point{{At: f.by.Return, Value: float64(f.offset)}},
	}
	lines := []workload.Line{sent, polled, wrong}
	lines = slices.DeleteFunc(lines, func(l workload.Line) bool { return l.Points == nil })
	for _, line := range lines {
		slices.SortStableFunc(line.Points, func(a, b workload.Point) int { return cmp.Compare(a.At, b.At) })
	}
	return workload.Chart{
		Caption: "The offsets of the log " + cmp.Or(f.by.Key, "at fault") +
			". In a correct log no offset is given twice, and the polls follow the sends up to the highest.",
		Lines: lines,
	}
}
