package fault

import (
	"slices"
	"strings"

	"github.com/thesis/thesis/pkg/schema"
)

// outage changes how a window is judged, and nothing of what its fault does. With no Draws, no search sets it.
var outage = Param{
	Name: "outage", Summary: "true says that no operation need succeed in its window",
	Default: "false", Plain: oneOf("false", "true"),
}

func withOutageParam(kinds []Kind) []Kind {
	for i, k := range kinds {
		kinds[i].Params = append(slices.Clip(k.Params), outage)
	}
	return kinds
}

// IsOutage reports whether a fault says that no operation need succeed in its window.
func IsOutage(f schema.Fault) bool { return f.Param(outage.Name) == "true" }

// WithOutage returns the fault as it is written with outage=true, or without.
func WithOutage(f schema.Fault, is bool) schema.Fault {
	f.Params = slices.DeleteFunc(slices.Clone(f.Params), func(p schema.Param) bool { return p.Name == outage.Name })
	if is {
		f.Params = append(f.Params, schema.Param{Name: outage.Name, Value: "true"})
		slices.SortFunc(f.Params, func(a, b schema.Param) int { return strings.Compare(a.Name, b.Name) })
	}
	return f
}
