package embedded

import (
	"slices"

	"github.com/thesis/thesis/internal/child/idmap"
	"github.com/thesis/thesis/internal/system"
)

// notes tell the plan what this host cannot give the services, as far as that is known without their images.
func notes(sys system.System) (all []string) {
	hasImages := slices.ContainsFunc(sys.Services, func(svc system.Service) bool { return svc.Program == "" })
	single := idmap.Current().Kind != idmap.Root
	if hasImages {
		ids := idmap.Host()
		if single = ids.Kind == idmap.Single; single {
			all = append(all, SingleNote(ids))
		}
	}
	for _, svc := range sys.Services {
		if single && len(svc.GroupAdd) > 0 {
			all = append(all, svc.Origin+": "+svc.Name+
				" is not in the groups of group_add: it has a single uid and gid here, which own its files")
		}
		for _, s := range limitShortfalls(svc) {
			all = append(all, svc.Origin+": "+s.What)
		}
	}
	return all
}
