package compose

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text/suggest"
)

var ulimitNames = strings.Fields(
	"core cpu data fsize locks memlock msgqueue nice nofile nproc rss rtprio rttime sigpending stack")

func (r *reader) sandbox(config types.ServiceConfig) system.Sandbox {
	box := system.Sandbox{
		Sysctls: config.Sysctls, ReadOnly: config.ReadOnly, Init: config.Init != nil && *config.Init,
		ShmSize: int64(config.ShmSize), CapAdd: config.CapAdd, CapDrop: config.CapDrop, GroupAdd: config.GroupAdd,
		SecurityOpt: r.securityOptions(config), Memory: int64(config.MemLimit), MemorySwap: int64(config.MemSwapLimit),
		CPUSet: config.CPUSet, Pids: config.PidsLimit, CPUQuota: config.CPUQuota, CPUPeriod: config.CPUPeriod,
		OpenStdin: config.StdinOpen || config.Tty,
	}
	if d := config.Deploy; d != nil && d.Resources.Reservations != nil && len(d.Resources.Reservations.Devices) > 0 {
		r.note(r.service(config.Name, "deploy", "resources", "reservations", "devices"),
			"service %s runs without the devices that it reserves: %s", config.Name, noHost)
	}
	cpus := config.CPUS
	if config.Deploy != nil && config.Deploy.Resources.Limits != nil {
		limits := config.Deploy.Resources.Limits
		cpus = cmp.Or(limits.NanoCPUs.Value(), cpus)
		box.Memory, box.Pids = cmp.Or(int64(limits.MemoryBytes), box.Memory), cmp.Or(limits.Pids, box.Pids)
	}
	box.NanoCPUs = int64(math.Round(float64(cpus)*1e3)) * 1e6
	r.checkPrivileges(config)
	box.Ulimits = r.ulimits(config.Name, config.Ulimits, "ulimits")
	for _, name := range sortedKeys(config.Sysctls) {
		switch at := r.service(config.Name, "sysctls", name); {
		case !sysctlName.MatchString(name):
			r.fail(at, "set it on the host, and "+removeHint("sysctls"),
				"service %s: the sysctl %s would change the whole host", config.Name, r.vars.hide(name))
		case !strings.HasPrefix(name, "net."):
			r.need(system.IPCSysctls, at, "use --backend docker, or "+removeHint("sysctls"),
				"service %s: the sysctl %s needs the docker backend", config.Name, r.vars.hide(name))
		}
	}
	return box
}

// hostCapabilities act on the whole host, or would let a service reach it.
var hostCapabilities = system.CapabilitiesOf(strings.Fields(`AUDIT_CONTROL AUDIT_READ BLOCK_SUSPEND BPF LINUX_IMMUTABLE
	MAC_ADMIN MAC_OVERRIDE PERFMON SYSLOG SYS_ADMIN SYS_MODULE SYS_PACCT SYS_RAWIO SYS_TIME
	SYS_TTY_CONFIG WAKE_ALARM`)...)

// unconfining matches the security options that only lift what an engine adds.
var unconfining = regexp.MustCompile(`^((seccomp|apparmor)[=:]unconfined|label[=:]disable|disable)$`)

// checkPrivileges refuses a capability that does not exist, and notes what only an engine can give.
func (r *reader) checkPrivileges(config types.ServiceConfig) {
	for i, names := range [][]string{config.CapAdd, config.CapDrop} {
		key := [...]string{"cap_add", "cap_drop"}[i]
		for _, name := range names {
			if system.CapabilitiesOf(name) == 0 {
				shown := r.vars.hide(name)
				r.fail(r.service(config.Name, key), "check its spelling", "service %s: %s: unknown capability %q%s",
					config.Name, key, shown,
					suggest.For(strings.TrimPrefix(strings.ToUpper(shown), "CAP_"), system.CapabilityNames))
			}
		}
	}
	added := system.Sandbox{CapAdd: config.CapAdd, CapDrop: config.CapDrop}.Capabilities(0)
	for _, name := range config.CapAdd {
		if system.CapabilitiesOf(name)&added&hostCapabilities != 0 {
			r.need(system.HostPrivileges, r.service(config.Name, "cap_add"),
				"use --backend docker, or take it out of cap_add",
				"service %s: cap_add: %s needs the docker backend, since it reaches beyond the service",
				config.Name, r.vars.hide(name))
		}
	}
	for _, option := range config.SecurityOpt {
		if _, is := system.NoNewPrivileges(option); !is && !unconfining.MatchString(option) {
			r.need(system.HostPrivileges, r.service(config.Name, "security_opt"),
				"use --backend docker, or take it out of security_opt",
				"service %s: security_opt: %s needs the docker backend", config.Name, r.vars.hide(option))
		}
	}
}

// ulimits reads the limits that a service has at a path.
func (r *reader) ulimits(service string, all map[string]*types.UlimitsConfig, path ...string) (limits []system.Ulimit) {
	for _, name := range sortedKeys(all) {
		given, at := all[name], r.service(service, slices.Concat(path, []string{name})...)
		soft, hard := cmp.Or(given.Single, given.Soft), cmp.Or(given.Single, given.Hard)
		limit := system.Ulimit{Name: name, Soft: int64(soft), Hard: int64(hard)}
		if !slices.Contains(ulimitNames, name) {
			r.fail(at, "check its spelling",
				"service %s: unknown ulimit %q%s", service, name, suggest.For(name, ulimitNames))
		} else if uint64(limit.Soft) > uint64(limit.Hard) || min(limit.Soft, limit.Hard) < -1 {
			r.fail(at, "give numbers, or -1 for no limit",
				"service %s: the soft limit of %s must be from 0 to the hard one", service, name)
		}
		limits = append(limits, limit)
	}
	return limits
}

// securityOptions puts a seccomp profile's text in place of its path, as the engine wants it.
func (r *reader) securityOptions(config types.ServiceConfig) []string {
	options := slices.Clone(config.SecurityOpt)
	for i, option := range options {
		if m := seccompOption.FindStringSubmatch(option); m != nil && m[1] != "unconfined" && m[1] != "builtin" {
			profile, err := readText(absolute(r.base, m[1]))
			if err != nil {
				r.fail(r.service(config.Name, "security_opt"), "correct the path",
					"service %s: cannot read the seccomp profile: %v", config.Name, err)
			}
			if !r.countBytes(r.service(config.Name, "security_opt"), int64(len(profile))) {
				return nil
			}
			options[i] = "seccomp=" + string(profile)
		}
	}
	return options
}

var seccompOption = regexp.MustCompile(`^seccomp[=:](.+)$`)

// sysctlName matches the settings that belong to a namespace.
var sysctlName = regexp.MustCompile(`^((net|fs\.mqueue)(\.[\w-]+)+|kernel\.(msg|sem|shm)\w*)$`)
