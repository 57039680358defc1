package uniqueids

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// chart draws when the repeats came. It only counts, since ids need not be numbers.
func chart(_ json.RawMessage, _, all []oracle.Op) workload.Chart {
	fresh, repeats := workload.Line{Name: "new ids"}, workload.Line{Name: "repeats"}
	seen := map[id]bool{}
	byReturn := func(a, b oracle.Op) int { return cmp.Compare(a.Return, b.Return) }
	for _, op := range slices.SortedFunc(slices.Values(all), byReturn) {
		v, given := idOf(op)
		if !given {
			continue
		}
		if len(seen) == 0 {
			repeats.Points = []workload.Point{{At: op.Return}}
		}
		if seen[v] {
			repeats.Points = append(repeats.Points, workload.Point{At: op.Return, Value: float64(len(repeats.Points))})
		} else {
			seen[v] = true
			fresh.Points = append(fresh.Points, workload.Point{At: op.Return, Value: float64(len(seen))})
		}
	}
	return workload.Chart{
		Caption: "The ids that had been given out so far. In a correct system the repeats stay at 0.",
		Lines:   []workload.Line{fresh, repeats},
	}
}
