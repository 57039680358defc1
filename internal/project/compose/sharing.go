package compose

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/thesis/thesis/internal/system"
)

// ownersKeys are those that Docker refuses in a service that has another's network.
var ownersKeys = []string{"ports", "expose", "hostname", "dns", "extra_hosts", "links"}

// isSidecar reports whether a service asks for another's network namespace.
func isSidecar(config types.ServiceConfig) bool {
	return strings.HasPrefix(config.NetworkMode, types.ServicePrefix) ||
		strings.HasPrefix(config.NetworkMode, types.ContainerPrefix)
}

// shareNetworks gives each sidecar the owner of its network namespace, which is the last of a chain.
func (r *reader) shareNetworks() {
	named := map[*instance]*instance{}
	for _, in := range r.instances {
		if isSidecar(in.config) {
			named[in] = r.namedByMode(in)
			r.checkSidecar(in, named[in])
		}
	}
	if r.checkDependencies(); r.err != nil {
		return
	}
	for _, in := range r.instances {
		owner := in
		for named[owner] != nil {
			owner = named[owner]
		}
		if owner == in {
			continue
		}
		in.NetworkOf, in.Hostname = owner.Name, owner.Hostname
		moveNetworkSysctls(&in.Service, &owner.Service)
		if !in.Job {
			r.note(r.service(in.config.Name, "network_mode"),
				"service %s shares the network of %s, so a network fault on either falls on both",
				in.config.Name, owner.Name)
		}
	}
}

// namedByMode returns what a sidecar's network_mode names, and has the sidecar wait for it. Of replicas, Compose
// takes the first.
func (r *reader) namedByMode(in *instance) *instance {
	name, at := in.config.Name, r.service(in.config.Name, "network_mode")
	target, isService := strings.CutPrefix(in.config.NetworkMode, types.ServicePrefix)
	target = strings.TrimPrefix(target, types.ContainerPrefix)
	i := slices.IndexFunc(r.instances, func(other *instance) bool {
		if isService {
			return other.config.Name == target && other.number == 1
		}
		return r.containerName(other) == target
	})
	switch {
	case i < 0 && isService:
		r.fail(at, "run both, or list both under leave_out in thesis.yaml",
			"service %s shares the network of %s, which does not run", name, r.vars.hide(target))
		return nil
	case i < 0:
		r.fail(at, "write network_mode: service:NAME, with a service that runs",
			"service %s: network_mode names the container %q, which no running service has, and %s",
			name, r.vars.hide(target), noOutside)
		return nil
	}
	r.waitFor(in, r.instances[i])
	return r.instances[i]
}

func (r *reader) containerName(in *instance) string {
	if in.config.ContainerName != "" {
		return in.config.ContainerName
	}
	return fmt.Sprintf("%s-%s-%d", r.project.Name, in.config.Name, in.number)
}

// waitFor adds a dependency, unless there is one.
func (r *reader) waitFor(in, other *instance) {
	if slices.ContainsFunc(in.DependsOn, func(d system.Dependency) bool { return d.Service == other.Name }) {
		return
	}
	in.DependsOn = append(slices.Clip(in.DependsOn), system.Dependency{Service: other.Name, Condition: system.Started})
	config := r.project.Services[in.config.Name]
	config.DependsOn = types.DependsOnConfig{other.config.Name: {Condition: string(system.Started)}}
	maps.Copy(config.DependsOn, in.config.DependsOn)
	r.project.Services[config.Name] = config
}

func (r *reader) checkSidecar(in, named *instance) {
	services, _ := r.model["services"].(map[string]any)
	given, _ := services[in.config.Name].(map[string]any)
	for _, key := range ownersKeys {
		if named != nil && !isDefault(given[key]) {
			r.fail(r.service(in.config.Name, key), "move it to the service that owns the network",
				"service %s shares the network of %s, so as under Docker it can have no %s",
				in.config.Name, named.config.Name, key)
		}
	}
}

// moveNetworkSysctls leaves the settings of a network namespace to the service that makes it.
func moveNetworkSysctls(sidecar, owner *system.Service) {
	for name, value := range sidecar.Sysctls {
		if strings.HasPrefix(name, "net.") {
			// Replicas start with one map.
			owners := map[string]string{}
			maps.Copy(owners, owner.Sysctls)
			owners[name], owner.Sysctls = value, owners
			sidecar.Sysctls = maps.Clone(sidecar.Sysctls)
			delete(sidecar.Sysctls, name)
		}
	}
}
