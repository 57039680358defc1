package compose

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPrivilegesThatEmbeddedHonoursOrRefusesByName(t *testing.T) {
	const service = "services:\n  a:\n    image: x\n    "
	for _, honoured := range []string{
		"cap_add: [Net_Admin, CAP_IPC_LOCK, sys_ptrace]", "cap_drop: [ALL, SYS_ADMIN]", "group_add: [mail, '7']",
		"security_opt: ['no-new-privileges:true', seccomp=unconfined, 'apparmor:unconfined', 'label:disable']",
	} {
		assert.NoError(t, load(t, service+honoured).Unmet(onEmbedded), honoured)
	}
	for refused, why := range map[string]string{
		"cap_add: [CHOWN, SYS_TIME]":            "compose.yaml:4: service a: cap_add: SYS_TIME needs the docker",
		"security_opt: [no-new-privileges=now]": "security_opt: no-new-privileges=now needs the docker backend",
	} {
		sys := load(t, service+refused)
		assert.ErrorContains(t, sys.Unmet(onEmbedded), why)
		assert.NoError(t, sys.Unmet(onDocker))
	}
	_, err := Load(t.Context(), Options{Dir: project(t, service+"cap_drop: [cap_chwon]")})
	require.ErrorContains(t, err, `cap_drop: unknown capability "cap_chwon" (did you mean "CHOWN"?)`)
}

func TestASavedImageIsNotRefusedForItsBuild(t *testing.T) {
	dir := project(t,
		"services:\n  a:\n    build: {dockerfile_inline: x, privileged: true}\n    x-thesis: {image: ./a.tar}")
	writeFile(t, dir, "a.tar", nil)
	sys, err := Load(t.Context(), Options{Dir: dir})
	require.NoError(t, err)
	require.NoError(t, sys.Unmet(onEmbedded))
}
