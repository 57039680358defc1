package compose

import "github.com/compose-spec/compose-go/v2/types"

// The limits on mounts, and on names. Replicas multiply them, and each is compared with the others.
const (
	maxInService = 1000
	maxInWorld   = 10_000
)

// tally counts things of one kind that the services of a world have.
type tally struct {
	what  string
	total int
}

// addTo adds n things of a service, which then has own of them, and reports whether to go on.
func (r *reader) addTo(t *tally, at spot, service string, n, own int) bool {
	const hint = "give it fewer, or run fewer replicas; docs/limits.md has the limits"
	if t.total += n; own > maxInService {
		r.fail(at, hint, "service %s has more than %d %s", service, maxInService, t.what)
	} else if t.total > maxInWorld {
		r.fail(at, hint, "with service %s, a world has more than %d %s", service, maxInWorld, t.what)
	}
	return r.err == nil
}

// tallyWritten counts the mounts and names that the files give to the replicas of a service.
func (r *reader) tallyWritten(config types.ServiceConfig) {
	mounts := len(config.Volumes) + len(config.Tmpfs) + len(config.Configs) + len(config.Secrets) +
		len(config.VolumesFrom)
	names := len(config.Networks) + len(config.Links)
	for _, addresses := range config.ExtraHosts {
		names += len(addresses)
	}
	for _, network := range config.Networks {
		if network != nil {
			names += len(network.Aliases)
		}
	}
	at := r.service(config.Name)
	r.addTo(&r.mountTally, at, config.Name, mounts*config.GetScale(), mounts)
	r.addTo(&r.nameTally, at, config.Name, names*config.GetScale(), names)
}

// tallyMount counts a mount that an instance gets from another mount, and reports whether to go on.
func (r *reader) tallyMount(at spot, in *instance) bool {
	return r.addTo(&r.mountTally, at, in.config.Name, 1, len(in.Mounts)+1)
}
