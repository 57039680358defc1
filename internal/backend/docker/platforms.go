package docker

import (
	"cmp"
	"context"
	"slices"

	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/image/platform"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// settlePlatforms makes sure that each service has an image for its platform. One that names none gets the
// engine's own if its tag has that, though another service has had the tag pulled for another platform.
func settlePlatforms(
	ctx context.Context, e *engine.Engine, services []system.Service, images map[string]engine.Image, note func(string),
) error {
	for _, svc := range services {
		image, ok := images[svc.Name]
		if !ok || platform.Serves(image.Platform, svc.Platform) {
			continue
		}
		if svc.Platform != "" {
			return schema.ImageUnavailable.Reason("%s: its image is for %s, not for %s",
				svc.Name, cmp.Or(image.Platform, engine.OwnPlatform), svc.Platform).
				Try("build it on an image that has that platform, or remove `platform`").At(svc.Name)
		}
		if svc.Build == nil && svc.Archive == "" && slices.ContainsFunc(services, func(other system.Service) bool {
			return other.Platform != "" && system.FullName(other.Image) == system.FullName(svc.Image)
		}) {
			if own, err := e.Obtain(ctx, svc.Image, engine.OwnPlatform, svc.Pull, note); err == nil {
				images[svc.Name] = own
				continue
			}
		}
		note(svc.Name + " runs an image for " + image.Platform + ", which is not the engine's platform")
	}
	return nil
}
