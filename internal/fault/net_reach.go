package fault

import (
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/agent/fabric"
	"github.com/thesis/thesis/internal/fault/spec"
	"github.com/thesis/thesis/pkg/schema"
)

// Links tells, from its record, which links between services a net fault fell on,
// had they all shared a network. known is false if the record does not say.
func Links(realized schema.RealizedFault, services []string) (links []fabric.Link, known bool) {
	head, _, _ := strings.Cut(realized.Spec, "@")
	f, err := spec.Parse(head + "@0s..1s")
	if err != nil {
		return nil, false
	}
	target, _ := spec.ParseTarget(f.Target) // Parse has read it
	members := realized.Services
	if target.IsLink() {
		if len(members) != 2 {
			return nil, false
		}
		if links = []fabric.Link{{From: members[0], To: members[1]}}; target.Form == spec.BothWays {
			links = append(links, fabric.Link{From: members[1], To: members[0]})
		}
		return links, true
	}
	leaves := func(inside, outside string) bool {
		return slices.Contains(members, inside) && (target.Form == spec.All || !slices.Contains(members, outside))
	}
	falls := func(from, to string) bool {
		return f.Param(direction.Name) != "in" && leaves(from, to) || f.Param(direction.Name) != "out" && leaves(to, from)
	}
	if shape, shaped := shapes[f.Param(partitionShape.Name)]; shaped {
		if realized.Proof == nil {
			return nil, false
		}
		falls = func(from, to string) bool {
			i, j := int(realized.Proof["place_of_"+from])-1, int(realized.Proof["place_of_"+to])-1
			return min(i, j) >= 0 && shape.parts(min(i, j), max(i, j), len(members))
		}
	}
	for _, from := range services {
		for _, to := range services {
			if from != to && falls(from, to) {
				links = append(links, fabric.Link{From: from, To: to})
			}
		}
	}
	return links, true
}
