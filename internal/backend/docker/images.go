package docker

import (
	"cmp"
	"context"
	"fmt"

	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/image/archive"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// resolveImages returns each service's image, and builds, loads or pulls each image once.
func resolveImages(
	ctx context.Context, e *engine.Engine, services []system.Service, note func(string),
) (map[string]engine.Image, error) {
	images, pulled, builds := map[string]engine.Image{}, map[string]engine.Image{}, engine.Builds{Builder: e, Note: note}
	for _, svc := range services {
		if svc.Build == nil {
			continue
		}
		made, err := builds.Make(ctx, svc.Name, svc.Build, cmp.Or(svc.Platform, svc.Build.Platform))
		if err != nil {
			return nil, failureOf(svc, err)
		}
		images[svc.Name] = made
	}
	for _, svc := range services {
		if svc.Build != nil || svc.OfHost {
			continue
		}
		key := svc.Archive + " " + system.FullName(svc.Image) + " " + svc.Platform
		if _, done := pulled[key]; !done {
			image, err := obtain(ctx, e, svc, note)
			if err != nil {
				return nil, failureOf(svc, err)
			}
			pulled[key] = image
		}
		images[svc.Name] = pulled[key]
	}
	return images, nil
}

func obtain(ctx context.Context, e *engine.Engine, svc system.Service, note func(string)) (engine.Image, error) {
	if svc.Archive != "" {
		return e.Load(ctx, svc.Archive, archive.WantOf(svc), note)
	}
	return e.Obtain(ctx, svc.Image, svc.Platform, svc.Pull, note)
}

func failureOf(svc system.Service, err error) error {
	return schema.ReasonOf(fmt.Errorf("%s: %w", svc.Name, err), schema.HostError).At(svc.Name)
}
