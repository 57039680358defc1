package compose

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/compose-spec/compose-go/v2/consts"
	spec "github.com/compose-spec/compose-go/v2/schema"
	"go.yaml.in/yaml/v3"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text/suggest"
)

// treatment is what becomes of a key, in the manual's words.
type treatment string

const (
	honoured   treatment = "honoured"
	dockerOnly treatment = "docker only"
	ignored    treatment = "ignored"
	// noted is ignored, and the plan says so, since that could matter.
	noted   treatment = "noted"
	refused treatment = "refused"
)

// rule covers some keys under one path. All but an honoured key's cover what is inside it too.
type rule struct {
	under, keys string
	treatment
	// why completes "KEY cannot be honoured: " or "KEY is passed over: ".
	why string
}

const (
	inService = "services.*."
	ownNames  = "each service has namespaces of its own"
	noHost    = "a world has no access to the host"
	onlyIPv4  = "a world has only IPv4"
	noOutside = "a world uses nothing that exists outside it"
)

// rules has every key of the Compose specification. A list adds no step to a path.
var rules = []rule{
	{"", "name include include.path include.env_file include.project_directory services networks volumes configs " +
		"secrets", honoured, ""},
	{"", "version models", ignored, ""},
	{"", "jobs", refused, "only services run in a world"},

	{inService, "image build platform pull_policy command entrypoint working_dir user environment env_file " +
		"env_file.path env_file.format env_file.required extends extends.service extends.file profiles scale deploy " +
		"deploy.replicas hostname domainname container_name links extra_hosts network_mode networks " +
		"networks.*.aliases networks.*.ipv4_address networks.*.use_service_name_alias depends_on " +
		"depends_on.*.condition depends_on.*.required healthcheck healthcheck.test healthcheck.timeout " +
		"healthcheck.disable restart deploy.restart_policy deploy.restart_policy.condition deploy.resources volumes " +
		"volumes_from tmpfs configs secrets ulimits ulimits.*.soft ulimits.*.hard sysctls read_only init shm_size " +
		"stdin_open tty cap_add cap_drop security_opt group_add",
		honoured, ""},
	{inService + "volumes.", "type source target read_only bind bind.create_host_path volume volume.nocopy " +
		"volume.subpath tmpfs tmpfs.size tmpfs.mode", honoured, ""},
	{inService, "ports ports.target ports.published ports.host_ip ports.protocol", honoured, ""},
	{inService + "configs.", "source target uid gid mode", honoured, ""},
	{inService + "secrets.", "source target uid gid mode", honoured, ""},
	{inService, "dns dns_search dns_opt post_start pre_stop stop_signal stop_grace_period " +
		"deploy.restart_policy.max_attempts", honoured, ""},
	{inService + "post_start.", "command user working_dir environment", honoured, ""},
	{inService + "pre_stop.", "command user working_dir environment", honoured, ""},
	{inService + "healthcheck.", "interval retries start_period start_interval", honoured, ""},
	{inService + "build.", "context dockerfile dockerfile_inline args target tags network extra_hosts no_cache pull " +
		"additional_contexts ssh secrets secrets.source secrets.target secrets.uid secrets.gid secrets.mode " +
		"no_cache_filter shm_size ulimits ulimits.*.soft ulimits.*.hard labels platforms cache_from", honoured, ""},
	{inService, "mem_limit memswap_limit cpus cpuset pids_limit " +
		"cpu_quota cpu_period deploy.resources.limits", dockerOnly, ""},

	{inService, "ports.mode ports.name ports.app_protocol", ignored, ""},
	{inService, "expose labels label_file annotations logging attach develop cpu_count cpu_percent " +
		"pull_refresh_after mem_reservation mem_swappiness cpu_shares oom_score_adj " +
		"isolation networks.*.priority networks.*.gw_priority depends_on.*.restart", ignored, ""},
	{inService + "deploy.", "mode endpoint_mode labels placement update_config rollback_config " +
		"resources.reservations restart_policy.delay restart_policy.window", ignored, ""},
	{inService + "volumes.", "consistency bind.selinux bind.propagation bind.recursive volume.labels", ignored, ""},
	{inService + "build.", "cache_to provenance sbom isolation", ignored, ""},

	{inService, "post_start.privileged pre_stop.privileged", noted, "the hook has only its service's privileges"},
	{inService, "blkio_config cpu_rt_period cpu_rt_runtime storage_opt cgroup_parent", noted,
		"the service runs without that limit"},
	{inService, "oom_kill_disable", noted, "a service that exceeds its memory limit is killed"},
	{inService, "runtime userns_mode umask", noted, "the service runs with the default"},
	{inService, "mac_address networks.*.mac_address networks.*.interface_name networks.*.link_local_ips " +
		"networks.*.driver_opts", noted, "thesis gives a service one interface, eth0, with all its addresses"},
	{inService, "external_links", noted, noOutside},
	{inService, "networks.*.ipv6_address", noted, onlyIPv4},

	{inService, "privileged devices device_cgroup_rules gpus use_api_socket credential_spec " +
		"build.entitlements build.privileged", refused, noHost},
	{inService, "pid ipc uts cgroup", refused, ownNames},
	{inService, "provider models", refused, noOutside},
	{inService, "pre_start", refused, "thesis runs no init containers; make it a job that this service depends on"},
	{inService, "volumes.image", refused, "thesis mounts no images"},

	{"networks.*.", "name ipam ipam.config ipam.config.subnet ipam.config.ip_range ipam.config.gateway " +
		"ipam.config.aux_addresses enable_ipv4", honoured, ""},
	{"networks.*.", "driver driver_opts external internal attachable labels ipam.driver ipam.options", ignored, ""},
	{"networks.*.", "enable_ipv6", noted, onlyIPv4},
	{"volumes.*.", "name driver driver_opts", honoured, ""},
	{"volumes.*.", "labels", ignored, ""},
	{"volumes.*.", "external", noted, "the volume starts empty in each world, without what the engine's holds"},
	{"configs.*.", "file content environment", honoured, ""},
	{"configs.*.", "name labels", ignored, ""},
	{"configs.*.", "external template_driver", refused, noOutside},
	{"secrets.*.", "file environment", honoured, ""},
	{"secrets.*.", "name labels", ignored, ""},
	{"secrets.*.", "external template_driver driver driver_opts", refused, noOutside},
}

// featureFor has the keys of a service that only a backend with some feature honours.
var featureFor = map[string]system.Features{
	"ulimits": system.Sandboxes, "sysctls": system.Sandboxes, "read_only": system.Sandboxes,
	"init": system.Sandboxes, "shm_size": system.Sandboxes,
	"cap_add": system.Privileges, "cap_drop": system.Privileges,
	"security_opt": system.Privileges, "group_add": system.Privileges,
	"mem_limit": system.Limits, "memswap_limit": system.Limits, "cpus": system.Limits, "cpuset": system.Limits,
	"cpu_quota": system.Limits, "cpu_period": system.Limits,
	"pids_limit": system.Limits, "deploy.resources.limits": system.Limits,
}

// harmless has the values, besides a key's default, with which it changes nothing in a world.
var harmless = map[string][]any{inService + "ipc": {"shareable", "none"}, inService + "runtime": {"runc"}}

var ruleFor = sync.OnceValue(func() map[string]rule {
	all := map[string]rule{}
	for _, rule := range rules {
		for key := range strings.FieldsSeq(rule.keys) {
			all[rule.under+key] = rule
		}
	}
	return all
})

// children lists the keys that the specification allows under each path. "*" stands for any.
var children = sync.OnceValue(func() map[string][]string {
	all := map[string][]string{}
	for _, path := range spec.AttributePaths() {
		parent := strings.ReplaceAll(string(path.Parent()), ".[]", "")
		all[parent] = append(all[parent], path.Last())
	}
	return all
})

// step returns the path of a key under pattern, and whether the specification has it.
func step(pattern, key string) (string, bool) {
	known := children()[pattern]
	if slices.Contains(known, "*") {
		key = "*"
	}
	return strings.TrimPrefix(pattern+"."+key, "."), slices.Contains(known, key)
}

// checkSpelling refuses a key that the specification lacks.
func (r *reader) checkSpelling(at spot, pattern string) {
	known := children()[pattern]
	if len(known) == 0 || at.node.Tag == "!reset" {
		return
	}
	for _, e := range at.entries() {
		next, ok := step(pattern, e.key)
		switch {
		case at.is(yaml.SequenceNode):
			if e.is(yaml.MappingNode) && !slices.Contains(known, "*") {
				r.checkSpelling(e.spot, pattern)
			}
		case ok:
			r.checkSpelling(e.spot, next)
		case strings.HasPrefix(e.key, "x-"):
			r.checkExtensionKey(e, pattern)
		case pattern == "" && (e.get("image").node != nil || e.get("build").node != nil):
			r.fail(e.spot, "indent it under `services:`", "the service %q is outside services", e.key)
		case pattern == "services.*" && (e.get("image").node != nil || e.get("build").node != nil):
			r.fail(e.spot, "indent it as far as the other services", "the service %q is inside another service", e.key)
		default:
			guess := suggest.For(e.key, append(slices.Clone(known), extensionKey))
			if !strings.Contains(guess, "did you mean") {
				if guess = suggest.For(e.key, known); len(known) > 12 {
					guess = ""
				}
			}
			r.fail(e.spot, "check its spelling and indentation", "unknown key %q%s", e.key, guess)
		}
	}
}

// checkKeys applies the rules to all that the active services use.
func (r *reader) checkKeys() {
	if len(r.project.Jobs) > 0 {
		name := sortedKeys(r.project.Jobs)[0]
		r.fail(r.at("jobs", name), "make it a service with `x-thesis: {job: true}`",
			"jobs cannot be honoured: %s", ruleFor()["jobs"].why)
	}
	r.eachUsed(func(section, name string) {
		entries, _ := r.model[section].(map[string]any)
		if keys, ok := entries[name].(map[string]any); ok && section == "services" &&
			savedImage(r.project.Services[name]) != "" {
			// A saved image takes the place of the build.
			keys = maps.Clone(keys)
			delete(keys, "build")
			entries = map[string]any{name: keys}
		}
		r.applyRules(entries[name], section+".*", []string{section, name})
	})
}

func (r *reader) applyRules(value any, pattern string, path []string) {
	if isDefault(value) || slices.Contains(harmless[pattern], value) {
		return
	}
	rule := ruleFor()[pattern]
	feature, needed := featureFor[strings.TrimPrefix(pattern, inService)]
	if needed || rule.treatment == refused || rule.treatment == dockerOnly || rule.treatment == noted {
		r.treatKey(rule, feature, path)
	}
	if rule.treatment != honoured && rule.treatment != "" {
		return
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			r.applyRules(item, pattern, path)
		}
	case map[string]any:
		for _, key := range sortedKeys(value) {
			if next, ok := step(pattern, key); ok && key != consts.Extensions {
				r.applyRules(value[key], next, append(path[:len(path):len(path)], key))
			}
		}
	}
}

// treatKey notes the key at path, or refuses it: outright, or on a backend that lacks the feature.
func (r *reader) treatKey(rule rule, feature system.Features, path []string) {
	at, remove := r.at(path[0], path[1], path[2:]...), removeHint(path[len(path)-1])
	what := fmt.Sprintf("%s %s: %s", strings.TrimSuffix(path[0], "s"), path[1], strings.Join(path[2:], "."))
	switch {
	case rule.treatment == noted:
		r.note(at, "%s is passed over: %s", what, rule.why)
	case rule.treatment == honoured:
		r.need(feature, at, "use another --backend, or "+remove, "%s cannot be honoured by this backend", what)
	case rule.treatment == dockerOnly:
		r.need(feature, at, "use --backend docker, or "+remove, "%s needs the docker backend", what)
	case path[2] == "build":
		hint := "build the image yourself, save it, and give the service `x-thesis: {image: ./app.tar}`"
		r.failImage(path[1], at, hint, "%s cannot be honoured: %s", what, rule.why)
	default:
		r.fail(at, remove, "%s cannot be honoured: %s", what, rule.why)
	}
}

// isDefault reports whether a value asks for nothing, as `privileged: false` does.
func isDefault(value any) bool {
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Invalid:
		return true
	case reflect.Map, reflect.Slice:
		return v.Len() == 0
	default:
		return v.IsZero() || value == "false" || value == "private"
	}
}
