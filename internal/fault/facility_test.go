package fault

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

func TestAWorldGetsTheFacilitiesThatItsKindsNeedAndNoOthers(t *testing.T) {
	on := func(kind string, services ...string) []schema.Fault {
		return []schema.Fault{{Kind: kind, Services: services}}
	}
	for name, c := range map[string]struct {
		world  schema.World
		hooked []string
		disk   bool
	}{
		"a kind that needs none": {world: schema.World{Faults: on("proc.kill", "a")}},
		"an unknown kind":        {world: schema.World{Faults: on("disk.future", "a")}},
		"a service":              {world: schema.World{Faults: on("clock.jump", "b")}, hooked: []string{"b"}},
		"a role":                 {world: schema.World{Faults: on("clock.drift")}, hooked: []string{"a", "b"}},
		"a disk":                 {world: schema.World{Faults: on("disk.full", "a")}, hooked: []string{"a"}, disk: true},
		"a scenario": {
			world:  schema.World{Scenario: &schema.Scenario{Kinds: []string{"clock.jump", "disk.power"}}},
			hooked: []string{"a", "b"}, disk: true,
		},
	} {
		c.world.Nodes = []schema.Node{{Name: "a"}, {Name: "b"}}
		hooks := NewFacilities(c.world, system.System{}).Hooks()
		assert.Equal(t, c.hooked, slices.Sorted(maps.Keys(hooks.BeforeProgram)), name)
		assert.Equal(t, c.disk, hooks.MountDisk != nil, name)
	}
}

func TestABackendThatCallsNoHookIsUnfit(t *testing.T) {
	needing := func(kind string) *Facilities {
		all := NewFacilities(schema.World{Faults: []schema.Fault{{Kind: kind, Services: []string{"a"}}}}, system.System{})
		t.Cleanup(all.Close)
		return all
	}
	assert.Equal(t, schema.HostUnfit.Reason("this backend cannot do disk faults"), needing("disk.full").Prepare(nil))
	assert.Equal(t, schema.HostUnfit.Reason("this backend cannot do clock faults"), needing("clock.jump").Settle())
	assert.NoError(t, needing("proc.kill").Settle())
}

// A process cannot be traced twice.
func TestAServiceUnderTwoFaultsIsHookedOnce(t *testing.T) {
	world := schema.World{
		Nodes:  []schema.Node{{Name: "a"}, {Name: "b"}},
		Faults: []schema.Fault{{Kind: "clock.jump"}, {Kind: "clock.drift", Services: []string{"a"}}},
	}
	assert.Equal(t, []string{"a", "b"}, ownClocks.targets(world))
}
