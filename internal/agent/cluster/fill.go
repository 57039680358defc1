package cluster

import (
	"slices"

	"github.com/thesis/thesis/internal/system"
)

// fillOrder names the services that must be created before each. A shared volume
// gets the files of the first image to be created with any, so as in Compose a
// service follows those that it depends on. The rest go by name. A sidecar follows the owner of its network.
func fillOrder(sys system.System) map[string][]string {
	before, seen := map[string][]string{}, map[string]bool{}
	// fillers has, for each volume, the first service of each image.
	fillers := map[string][]system.Service{}
	var visit func(name string)
	visit = func(name string) {
		if seen[name] {
			return
		}
		seen[name] = true
		svc := sys.Services[slices.Index(sys.Names(), name)]
		for _, dep := range svc.DependsOn {
			visit(dep.Service)
		}
		if svc.NetworkOf != "" {
			visit(svc.NetworkOf)
			before[name] = append(before[name], svc.NetworkOf)
		}
		sameImage := func(other system.Service) bool {
			return other.Image == svc.Image && slices.Equal(other.Root.Layers, svc.Root.Layers)
		}
		for _, m := range svc.Mounts {
			if m.Kind != system.MountVolume || m.NoCopy {
				continue
			}
			for _, other := range fillers[m.Source] {
				if other.Name != name {
					before[name] = append(before[name], other.Name)
				}
			}
			if !slices.ContainsFunc(fillers[m.Source], sameImage) {
				fillers[m.Source] = append(fillers[m.Source], svc)
			}
		}
	}
	for _, name := range sys.Names() {
		visit(name)
	}
	return before
}
