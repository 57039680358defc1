package compose

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/system"
)

// As a volume, it would keep through a kill the data that Docker loses.
func TestATmpfsVolumeOfOneServiceIsItsTmpfs(t *testing.T) {
	sys := load(t, `
services:
  a: {image: x, volumes: ["own:/own", "both:/both"]}
  b: {image: x, volumes: ["both:/both"]}
  c: {image: x, volumes: ["lent:/lent"]}
  d: {image: x, volumes_from: [c]}
volumes:
  own: {driver_opts: {type: tmpfs, device: tmpfs, o: "size=1m,mode=0700"}}
  both: {driver_opts: {type: tmpfs, device: tmpfs}}
  lent: {driver_opts: {type: tmpfs, device: tmpfs}}
`)
	assert.Equal(t, []system.Mount{
		{Kind: system.MountVolume, Source: "both", Target: "/both"},
		{Kind: system.MountTmpfs, Target: "/own", Options: "exec,mode=1777,size=1m,mode=0700"},
	}, named(t, sys, "a").Mounts)
	require.Len(t, sys.Volumes, 2)
	assert.Equal(t, []string{"both", "lent"}, []string{sys.Volumes[0].Name, sys.Volumes[1].Name})
}
