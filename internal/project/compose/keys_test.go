package compose

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	spec "github.com/compose-spec/compose-go/v2/schema"
	"github.com/stretchr/testify/require"
)

func TestRulesCoverTheSpecification(t *testing.T) {
	var needed []string
	for _, attribute := range spec.AttributePaths() {
		path := strings.ReplaceAll(string(attribute), ".[]", "")
		parts, covered := strings.Split(path, "."), false
		for i := range parts {
			above, ruled := ruleFor()[strings.Join(parts[:i], ".")]
			covered = covered || ruled && above.treatment != honoured
		}
		if !covered && attribute.Last() != "*" {
			needed = append(needed, path)
		}
	}
	require.Greater(t, len(needed), 150)
	require.ElementsMatch(t, needed, sortedKeys(ruleFor()))
}

func TestManualListsEveryRule(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/compose.md")
	require.NoError(t, err)
	_, table, _ := strings.Cut(string(manual), "\n## Every key\n")
	quoted := regexp.MustCompile("`([^`]+)`")
	documented, under := map[string]treatment{}, ""
	for line := range strings.Lines(table) {
		if strings.HasPrefix(line, "### Under") {
			under = quoted.FindStringSubmatch(line)[1] + "."
		} else if strings.HasPrefix(line, "| `") {
			cells := strings.Split(line, "|")
			for _, key := range quoted.FindAllStringSubmatch(cells[1], -1) {
				require.NotContains(t, documented, under+key[1])
				documented[under+key[1]] = treatment(strings.TrimSpace(cells[2]))
			}
		}
	}
	ruled := map[string]treatment{}
	for path, rule := range ruleFor() {
		ruled[path] = rule.treatment
	}
	require.Equal(t, ruled, documented)
}

// samples gives a valid value for each of a service's keys that is not honoured. Any other takes 1.
var samples = map[string]string{
	"true": "privileged use_api_socket attach oom_kill_disable depends_on.*.restart post_start.privileged pre_stop.privileged build.privileged build.provenance build.sbom",
	"[x]": "device_cgroup_rules external_links label_file models " +
		"networks.*.link_local_ips build.cache_to build.entitlements",
	"{a: b}": "labels annotations deploy.labels storage_opt networks.*.driver_opts volumes.volume.labels",
	"host": "pid ipc uts cgroup cgroup_parent userns_mode runtime isolation cpuset mac_address deploy.mode deploy.endpoint_mode " +
		"networks.*.mac_address networks.*.interface_name networks.*.ipv6_address volumes.consistency volumes.bind.propagation build.isolation",
	"1s":   "pull_refresh_after deploy.restart_policy.delay deploy.restart_policy.window",
	"[80]": "expose", "ingress": "ports.mode ports.name ports.app_protocol", "[/dev/x]": "devices", "all": "gpus", "z": "volumes.bind.selinux", "enabled": "volumes.bind.recursive",
	"{file: x}": "credential_spec", "{type: x}": "provider", "{weight: 10}": "blkio_config", "{driver: none}": "logging",
	"{subpath: x}": "volumes.image", "{constraints: [x]}": "deploy.placement",
	"{memory: 1m}": "deploy.resources.limits deploy.resources.reservations", "{parallelism: 1}": "deploy.update_config deploy.rollback_config",
	"[{command: x}]": "pre_start", "{watch: [{path: ., action: rebuild}]}": "develop", `"022"`: "umask",
}

// TestEachKeyIsTreatedAsDocumented sets each key of a service that is not honoured, alone.
func TestEachKeyIsTreatedAsDocumented(t *testing.T) {
	const base = `
services:
  a:
    x-thesis: {program: x}
    build: {dockerfile_inline: FROM scratch}
    depends_on: [b]
    networks: [default]
    volumes: [/v]
    deploy: {restart_policy: {condition: any}}
  b: {image: x, x-thesis: {program: x}}
`
	dir := project(t, base)
	plain, err := Load(t.Context(), Options{Dir: dir})
	require.NoError(t, err)
	for path, rule := range ruleFor() {
		key, ok := strings.CutPrefix(path, inService)
		if !ok || rule.treatment == honoured {
			continue
		}
		t.Run(key, func(t *testing.T) {
			value := "1"
			for sample, keys := range samples {
				if slices.Contains(strings.Fields(keys), key) {
					value = sample
				}
			}
			key = strings.NewReplacer("networks.*", "networks.default", "depends_on.*", "depends_on.b").Replace(key)
			for _, part := range slices.Backward(strings.Split(key, ".")) {
				switch part {
				case "volumes":
					value = "[{type: volume, target: /v, " + value[1:] + "]"
				case "post_start", "pre_stop":
					value = "[{command: x, " + value[1:] + "]"
				case "ports":
					value = "[{target: 80, " + value[1:] + "]"
				}
				value = "{" + part + ": " + value + "}"
			}
			writeFile(t, dir, "compose.override.yaml", []byte("services:\n  a: "+value))
			sys, err := Load(t.Context(), Options{Dir: dir})
			switch where := "compose.override.yaml:2: service a: " + key; rule.treatment {
			case refused:
				if strings.HasPrefix(key, "build.") {
					require.NoError(t, err)
					err = sys.Unmet(onDocker)
				}
				require.ErrorContains(t, err, where+" cannot be honoured")
			case dockerOnly:
				require.NoError(t, err)
				require.ErrorContains(t, sys.Unmet(onEmbedded), where+" needs the docker backend")
				require.NoError(t, sys.Unmet(onDocker))
				require.NotEqual(t, plain.Services[0].Sandbox, sys.Services[0].Sandbox)
			case noted:
				require.NoError(t, err)
				require.Contains(t, sys.NotesOn(onDocker), where+" is passed over: "+rule.why)
				sys.Services[0].Lifecycle = plain.Services[0].Lifecycle
				require.Equal(t, plain.Essence(), sys.Essence())
			default:
				require.NoError(t, err)
				sys.Services[0].Ports = nil
				require.Equal(t, plain, sys)
			}
		})
	}
}
