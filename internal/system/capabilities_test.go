package system_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/system"
)

func TestCapabilitiesAreAddedAndDroppedAsDockerDoes(t *testing.T) {
	of := func(add, drop []string) system.Capabilities {
		return system.Sandbox{CapAdd: add, CapDrop: drop}.Capabilities(system.CapabilitiesOf("CHOWN", "KILL"))
	}
	assert.Equal(t, []string{"KILL", "BPF"}, of([]string{"cap_bpf"}, []string{"Chown"}).Names())
	assert.Equal(t, []string{"SETUID"}, of([]string{"SETUID"}, []string{"all"}).Names())
	assert.Equal(t, []string{"CHOWN", "KILL"}, of([]string{"KILL"}, []string{"KILL"}).Names())
	assert.Equal(t, system.Capabilities(1<<41-2), of([]string{"ALL"}, []string{"CHOWN"}))
	assert.Zero(t, system.CapabilitiesOf("CAP_ALL", ""))
}

func TestNoNewPrivilegesInEachSpelling(t *testing.T) {
	for suffix, want := range map[string]bool{"": true, ":true": true, "=1": true, ":false": false, "_true": false} {
		box := system.Sandbox{SecurityOpt: []string{"no-new-privileges" + suffix, "label=disable"}}
		assert.Equal(t, want, box.NoNewPrivileges(), suffix)
	}
}
