package compose

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/backend/docker"
	"github.com/thesis/thesis/internal/backend/embedded"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

var onEmbedded, onDocker = embedded.Definition.Provides, docker.Definition.Provides

func TestABackendIsRefusedWhatItDoesNotProvide(t *testing.T) {
	const both = "services:\n  a:\n    image: x\n    x-thesis: {program: x}\n"
	refusal := func(provides system.Features, text string) string {
		err := backend.Definition{Name: "toy", Provides: provides}.Admit(t.Context(), load(t, text))
		if err == nil {
			return ""
		}
		why := schema.ReasonOf(err, schema.HostError)
		require.Equal(t, schema.ConfigInvalid, why.Code)
		require.NotEmpty(t, why.Hint)
		return why.Message
	}
	assert.Contains(t, refusal(0, both), "compose.yaml:2: service a cannot run on this backend")
	assert.Empty(t, refusal(system.Programs, both))
	assert.Empty(t, refusal(system.Images, both))

	tried := map[string]bool{}
	for setting, feature := range map[string]system.Features{
		"ulimits: {nofile: 10}":                       system.Sandboxes,
		"sysctls: {net.core.somaxconn: 1}":            system.Sandboxes,
		"read_only: true":                             system.Sandboxes,
		"init: true":                                  system.Sandboxes,
		"shm_size: 1m":                                system.Sandboxes,
		"sysctls: {kernel.shmmax: 1}":                 system.IPCSysctls,
		"cap_add: [cap_net_admin]":                    system.Privileges,
		"cap_add: [sys_time]":                         system.HostPrivileges,
		"cap_add: [SYS_ADMIN]":                        system.HostPrivileges,
		"cap_add: [all]":                              system.HostPrivileges,
		"cap_drop: [ALL]":                             system.Privileges,
		"security_opt: [no-new-privileges]":           system.Privileges,
		"security_opt: [apparmor=x]":                  system.HostPrivileges,
		"group_add: [x]":                              system.Privileges,
		"mem_limit: 1g":                               system.Limits,
		"memswap_limit: 1g":                           system.Limits,
		"cpu_quota: 5000":                             system.Limits,
		"cpu_period: 5000":                            system.Limits,
		"cpus: 1":                                     system.Limits,
		"cpuset: '0'":                                 system.Limits,
		"pids_limit: 9":                               system.Limits,
		"deploy: {resources: {limits: {memory: 1g}}}": system.Limits,
		"build: {dockerfile_inline: x, privileged: true}": system.Programs,
	} {
		text := both + "    " + setting + "\n"
		assert.NotEmpty(t, refusal(0, text), setting)
		assert.Contains(t, refusal(^feature, text), "compose.yaml:5: service a: ", setting)
		assert.Empty(t, refusal(^system.Features(0), text), setting)
		key, _, _ := strings.Cut(setting, ":")
		tried[key] = true
	}
	for key := range featureFor {
		first, _, _ := strings.Cut(key, ".")
		assert.True(t, tried[first], key)
		assert.Contains(t, []treatment{honoured, dockerOnly}, ruleFor()[inService+key].treatment, key)
	}
}
