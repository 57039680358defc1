package launch

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/system"
)

// lendImageVolumes completes volumes_from with the volumes that only a lender's
// image declares. Left to the engine, each would be its container's alone.
func lendImageVolumes(sys *system.System, images map[string]engine.Image) {
	names, first := sys.Names(), len(sys.Volumes)
	made := func(m system.Mount) bool {
		return slices.ContainsFunc(sys.Volumes[first:], func(v system.Volume) bool { return v.Name == m.Source })
	}
	var borrow func(svc *system.Service)
	borrow = func(svc *system.Service) {
		for _, loan := range svc.VolumesFrom {
			lender := &sys.Services[slices.Index(names, loan.Service)]
			borrow(lender)
			for _, target := range images[lender.Name].Volumes {
				// No name from the Compose files starts so.
				name := fmt.Sprint("_image-", len(sys.Volumes))
				if addMount(lender, system.Mount{Kind: system.MountVolume, Source: name, Target: target}) {
					sys.Volumes = append(slices.Clip(sys.Volumes), system.Volume{Name: name})
				}
			}
			for _, m := range lender.Mounts {
				if made(m) {
					m.ReadOnly, m.NoCopy = m.ReadOnly || loan.ReadOnly, true
					addMount(svc, m)
				}
			}
		}
	}
	for i := range sys.Services {
		borrow(&sys.Services[i])
	}
}

// addMount reports whether the target was free.
func addMount(svc *system.Service, m system.Mount) bool {
	i, taken := slices.BinarySearchFunc(svc.Mounts, m, func(a, b system.Mount) int { return cmp.Compare(a.Target, b.Target) })
	if !taken {
		svc.Mounts = slices.Insert(slices.Clone(svc.Mounts), i, m)
	}
	return !taken
}
