package compose

import (
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text/suggest"
)

// choose settles which services run.
func (r *reader) choose() {
	all := sortedKeys(r.project.Services)
	var defined []string
	for _, name := range all {
		defined = append(defined, r.project.Services[name].Profiles...)
	}
	slices.Sort(defined)
	top := r.sources[0].top().get("services")
	for _, profile := range r.Profiles {
		if profile != "*" && !slices.Contains(defined, profile) {
			r.fail(top, "correct compose_profiles in thesis.yaml", "no service has the Compose profile %q%s",
				profile, suggest.For(profile, slices.Compact(defined)))
		}
	}
	for _, name := range r.LeaveOut {
		if !slices.Contains(all, name) {
			r.fail(top, "correct leave_out in thesis.yaml",
				"there is no service %q to leave out%s", name, suggest.For(name, all))
		}
	}
	if len(r.Profiles) == 0 {
		r.Profiles = strings.FieldsFunc(r.vars.values["COMPOSE_PROFILES"],
			func(c rune) bool { return c == ',' || c == ' ' })
	}
	for _, name := range all {
		if config := r.project.Services[name]; config.HasProfile(r.Profiles) && !r.leftOut(name) {
			r.active = append(r.active, name)
		}
	}
	if len(r.active) == 0 {
		r.fail(top, "add a service, or enable one with compose_profiles in thesis.yaml", "no service would run")
	}
}

func (r *reader) leftOut(name string) bool {
	config := r.project.Services[name]
	return slices.Contains(r.LeaveOut, name) || config.GetScale() == 0
}

// eachUsed visits the active services, and the networks, volumes, configs and secrets that they use.
func (r *reader) eachUsed(visit func(section, name string)) {
	seen := map[[2]string]bool{}
	once := func(section, name string) {
		if key := [2]string{section, name}; !seen[key] {
			seen[key] = true
			visit(section, name)
		}
	}
	for _, name := range r.active {
		config := r.project.Services[name]
		once("services", name)
		for _, network := range sortedKeys(config.Networks) {
			once("networks", network)
		}
		for _, v := range config.Volumes {
			if v.Type == types.VolumeTypeVolume && v.Source != "" {
				once("volumes", v.Source)
			}
		}
		for _, c := range config.Configs {
			once("configs", c.Source)
		}
		for _, s := range config.Secrets {
			once("secrets", s.Source)
		}
	}
}

// checkDependencies refuses a wait that could never end.
func (r *reader) checkDependencies() {
	done := map[string]bool{}
	var visit func(name string, chain []string)
	visit = func(name string, chain []string) {
		chain = append(slices.Clone(chain), name)
		dependencies := r.project.Services[name].DependsOn
		for _, other := range sortedKeys(dependencies) {
			at, d := r.dependencyAt(name, other), dependencies[other]
			config, known := r.project.Services[other]
			switch {
			case !known:
				r.fail(at, "name one of the services", "service %s depends on the unknown service %q%s",
					name, r.vars.hide(other), suggest.For(other, sortedKeys(r.project.Services)))
			case slices.Contains(chain, other):
				r.fail(at, "remove one of these dependencies", "services wait for each other: %s",
					strings.Join(append(chain[slices.Index(chain, other):], other), " -> "))
			case slices.Contains(r.active, other):
				if d.Condition == string(system.Healthy) && d.Required {
					r.checkHasHealth(at, name, config)
				}
				if !done[other] {
					visit(other, chain)
				}
			case d.Required && !r.leftOut(other):
				r.fail(at, "enable its profile with compose_profiles in thesis.yaml, or list it under leave_out",
					"service %s depends on %s, which no enabled Compose profile has", name, other)
			}
		}
		done[name] = true
	}
	for _, name := range r.active {
		visit(name, nil)
	}
}

// dependencyAt finds a dependency, which links, volumes_from and network_mode make too.
func (r *reader) dependencyAt(name, other string) spot {
	for _, key := range []string{"links", "volumes_from", "network_mode"} {
		if at := r.item(name, key, other); at != r.service(name, key) {
			return at
		}
	}
	return r.service(name, "depends_on", other)
}

func (r *reader) checkHasHealth(at spot, name string, other types.ServiceConfig) {
	const hint = "give it a healthcheck with a test, or wait for service_started"
	switch health, disabled := healthOf(other); {
	case disabled:
		r.fail(at, hint, "service %s waits for %s to be healthy, but its health check is disabled", name, other.Name)
	case health == nil:
		r.failIf(system.AsProgram, other.Name, at, hint,
			"service %s waits for %s to be healthy, but it has no health check", name, other.Name)
	}
}
