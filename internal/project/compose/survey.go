package compose

import (
	"cmp"
	"context"
	"slices"
	"strings"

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

// Surveyed is one of Compose's services, with all its replicas. DependsOn covers links too.
type Surveyed struct {
	system.Service
	// Replicas are the names under which it runs, and Hosts all those by which another service may call it.
	Replicas, Hosts []string
	// Publishes lists those of its own TCP ports that are under `ports`.
	Publishes []int
	// Labels holds NAME=value entries.
	Labels []string
	// Binds are the host's files and folders that it mounts, and Configs the contents that Compose holds for it.
	Binds   []Bind
	Configs []string
	// Volatile reports a tmpfs, which a kill empties.
	Volatile bool
	// Interpolated reports that its command may hold a variable's value, which nothing may show.
	Interpolated bool
}

// Bind is a host path, and where a service mounts it.
type Bind struct {
	Source, Target string
	// Unmarked reports a folder that is not empty, that the service may write, and that has no mark.
	Unmarked bool
}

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
		if !slices.Contains(r.active, name) {
			survey.Dormant = append(survey.Dormant, name)
		} else if len(r.replicas(name)) > 0 {
			survey.Services = append(survey.Services, r.survey(r.project.Services[name]))
		}
	}
	if survey.Services == nil {
		return Survey{}, r.sources[0].top().get("services").reason("give one a replica", "no service would run")
	}
	return survey, nil
}

func (r *reader) survey(config types.ServiceConfig) Surveyed {
	own := r.extension(config)
	svc := Surveyed{Service: r.translate(config, own), Replicas: r.replicas(config.Name), Hosts: r.hosts(config)}
	svc.Name, svc.Published, svc.Volatile = config.Name, published(config, 0), len(config.Tmpfs) > 0
	if owner, shares := strings.CutPrefix(config.NetworkMode, types.ServicePrefix); shares {
		svc.NetworkOf = owner
	}
	svc.Interpolated = slices.ContainsFunc(slices.Concat(svc.Entrypoint, svc.Command), func(word string) bool {
		return r.vars.hide(word) != word
	})
	for _, p := range config.Ports {
		if p.Protocol != "udp" {
			svc.Publishes = append(svc.Publishes, int(p.Target))
		}
	}
	for _, name := range sortedKeys(config.Labels) {
		svc.Labels = append(svc.Labels, name+"="+config.Labels[name])
	}
	for _, v := range config.Volumes {
		svc.Volatile = svc.Volatile || v.Type == types.VolumeTypeTmpfs
		if v.Type == types.VolumeTypeBind {
			unmarked := !v.ReadOnly && own.Binds[v.Target] == "" && !isFile(v.Source) && !isEmpty(v.Source)
			svc.Binds = append(svc.Binds, Bind{v.Source, v.Target, unmarked})
		}
	}
	for _, use := range config.Configs {
		if c := r.project.Configs[use.Source]; c.File != "" {
			svc.Binds = append(svc.Binds, Bind{Source: c.File, Target: cmp.Or(use.Target, "/"+use.Source)})
		} else {
			svc.Configs = append(svc.Configs, c.Content)
		}
	}
	return svc
}

func (r *reader) hosts(config types.ServiceConfig) []string {
	names := append(r.replicas(config.Name), config.Name, config.ContainerName, config.Hostname)
	for _, network := range config.Networks {
		if network != nil {
			names = append(names, network.Aliases...)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}
