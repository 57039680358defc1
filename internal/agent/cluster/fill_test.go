package cluster

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/system"
)

func TestImagesFillASharedVolumeInTheOrderOfDependence(t *testing.T) {
	shared := []system.Mount{{Kind: system.MountVolume, Source: "shared"}}
	uncopied := []system.Mount{{Kind: system.MountVolume, Source: "shared", NoCopy: true}}
	want := map[string][]string{"app-1": {"db"}, "app-2": {"db", "app-1"}, "tool": {"db", "app-1"}}
	require.Equal(t, want, fillOrder(system.System{Services: []system.Service{
		{Name: "app-1", Image: "app", Mounts: shared, DependsOn: []system.Dependency{{Service: "proxy"}}},
		{Name: "app-2", Image: "app", Mounts: shared},
		{Name: "bind", Image: "other", Mounts: uncopied},
		{Name: "db", Image: "db", Mounts: append(shared, shared...)},
		{Name: "proxy", Image: "proxy", DependsOn: []system.Dependency{{Service: "db"}}},
		{Name: "tool", Image: "tool", Mounts: shared},
	}}))
}

func TestImagesWithNoNameAreToldApartByTheirLayers(t *testing.T) {
	shared := []system.Mount{{Kind: system.MountVolume, Source: "shared"}}
	require.Equal(t, map[string][]string{"b": {"a"}, "c": {"a", "b"}}, fillOrder(system.System{Services: []system.Service{
		{Name: "a", Mounts: shared, Root: system.Root{Layers: []string{"one"}}},
		{Name: "b", Mounts: shared, Root: system.Root{Layers: []string{"another"}}},
		{Name: "c", Mounts: shared, Root: system.Root{Layers: []string{"a third"}}},
	}}))
}
