package compose

import (
	"context"
	"slices"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/thesis/thesis/internal/system"
)

// Survey is a first look at Compose files that Load may still refuse.
type Survey struct {
	// Profiles holds the Compose profile that was enabled because no service runs without one.
	Profiles []string
	// Dormant lists the services that no enabled profile has.
	Dormant []string
	// Services are sorted by name, and have no addresses or mounts.
	Services []Surveyed
}

// Surveyed is one of Compose's services, with all its replicas.
type Surveyed struct {
	system.Service
	// Replicas are the names under which it runs.
	Replicas []string
	// Unmarked lists the host folders that it may write, and that need a mark.
	Unmarked []Folder
}

// Folder is a host folder, and where a service mounts it.
type Folder struct{ Source, Target string }

// Look fails only if the files cannot be merged.
func Look(ctx context.Context, opts Options) (Survey, error) {
	r := newReader(opts)
	defer r.vars.listen()()
	if r.read(ctx); r.err != nil {
		return Survey{}, r.err
	}
	var survey Survey
	all := sortedKeys(r.project.Services)
	if r.choose(); len(r.active) == 0 && len(all) > 0 {
		profiles := r.project.Services[all[0]].Profiles
		survey.Profiles = profiles[:min(len(profiles), 1)]
		r.Profiles = survey.Profiles
		r.choose()
	}
	if len(r.active) == 0 {
		return Survey{}, r.err
	}
	r.readEnvFiles()
	for _, name := range all {
		config := r.project.Services[name]
		if !slices.Contains(r.active, name) {
			survey.Dormant = append(survey.Dormant, name)
			continue
		}
		own := r.extension(config)
		svc := Surveyed{Service: r.translate(config, own), Replicas: r.replicas(name)}
		svc.Name = name
		for _, v := range config.Volumes {
			if v.Type == types.VolumeTypeBind && !v.ReadOnly && own.Binds[v.Target] == "" && !isFile(v.Source) && !isEmpty(v.Source) {
				svc.Unmarked = append(svc.Unmarked, Folder{v.Source, v.Target})
			}
		}
		survey.Services = append(survey.Services, svc)
	}
	return survey, nil
}
