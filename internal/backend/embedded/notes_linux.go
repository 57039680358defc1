package embedded

import (
	"slices"

	"github.com/thesis/thesis/internal/child/idmap"
	"github.com/thesis/thesis/internal/system"
)

// notes tell the plan what this host cannot give the services, as far as that is known without their images.
func notes(sys system.System) (all []string) {
	hasImages := slices.ContainsFunc(sys.Services, func(svc system.Service) bool { return svc.Program == "" })
	if hasImages && idmap.Host().Kind == idmap.Single {
		all = append(all, SingleNote(idmap.Host()))
	}
	if hasImages && hasFixedFolders(idmap.Host()) {
		all = append(all, "a service "+fixedFolders)
	}
	// Programs alone get no Range.
	single := func() bool {
		return idmap.Host().Kind == idmap.Single || idmap.Host().Kind == idmap.Range && !hasImages
	}
	for _, svc := range sys.Services {
		if len(svc.GroupAdd) > 0 && single() {
			all = append(all, svc.Origin+": "+svc.Name+
				" is not in the groups of group_add: it has a single uid and gid here, which own its files")
		}
		for _, s := range limitShortfalls(svc) {
			all = append(all, svc.Origin+": "+s.What)
		}
	}
	return all
}
