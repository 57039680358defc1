package engine

import (
	"context"
	"maps"

	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/volume"
	"github.com/docker/docker/client"
)

// createVolumes makes each named volume that the mounts describe, unless it exists. Left to make one along with a
// container, Podman would give it neither its options nor its labels.
func (e *Engine) createVolumes(ctx context.Context, mounts []mount.Mount) error {
	for _, m := range mounts {
		if m.Source == "" || m.VolumeOptions == nil || m.VolumeOptions.DriverConfig == nil {
			continue
		}
		driver := m.VolumeOptions.DriverConfig
		options := volume.CreateOptions{
			Name: m.Source, Driver: driver.Name, DriverOpts: maps.Clone(driver.Options), Labels: m.VolumeOptions.Labels,
		}
		if e.podman() && m.VolumeOptions.NoCopy {
			options.DriverOpts["nocopy"] = ""
		}
		if err := e.createVolume(ctx, options); err != nil {
			return err
		}
	}
	return nil
}

// createVolume takes turns, since Podman refuses one of two requests that come at once for the same volume.
func (e *Engine) createVolume(ctx context.Context, options volume.CreateOptions) error {
	e.creatingVolume.Lock()
	defer e.creatingVolume.Unlock()
	return e.Do(ctx, "creating a volume", func(ctx context.Context, api *client.Client) error {
		_, err := api.VolumeCreate(ctx, options)
		return err
	})
}
