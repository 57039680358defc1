package released

import (
	"fmt"
	"testing"

	"github.com/thesis/thesis/test/harness"
)

func TestEveryKindOfFaultRemains(t *testing.T) {
	var listed struct {
		Kinds []struct {
			Name       string
			OnLinks    bool `json:"on_links"`
			Survivable bool
			Params     []struct {
				Name, Default string
				Required      bool
			}
		}
	}
	harness.NewProject(t).Thesis(0, "faults", "--json").Decode(&listed)
	today := facts{}
	for _, kind := range listed.Kinds {
		today.add(kind.Name, fmt.Sprint("survivable=", kind.Survivable))
		if kind.OnLinks {
			today.add(kind.Name, "on_links")
		}
		var required []string
		for _, param := range kind.Params {
			today.add(kind.Name+" "+param.Name, fmt.Sprintf("default=%q", param.Default))
			if param.Required {
				required = append(required, param.Name)
			}
		}
		today.add(kind.Name, fmt.Sprint("requires=", required))
	}
	eachRelease(t, func(t *testing.T, r release) { r.holds(t, "faults.tsv", today) })
}
