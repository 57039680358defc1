package docker

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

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
			image, err := obtain(ctx, e, svc, services, note)
			if err != nil {
				return nil, failureOf(svc, err)
			}
			pulled[key] = image
		}
		images[svc.Name] = pulled[key]
	}
	return images, nil
}

func obtain(
	ctx context.Context, e *engine.Engine, svc system.Service, all []system.Service, note func(string),
) (engine.Image, error) {
	if svc.Archive != "" {
		return e.Load(ctx, svc.Archive, archive.WantOf(svc), note)
	}
	// Obtain tells of any failure to look.
	held, _, _ := e.Find(ctx, svc.Image, svc.Platform)
	return e.Obtain(ctx, svc.Image, svc.Platform, policyOf(svc, all, held.Tagged), note)
}

// policyOf is that of the most eager service that names an image. As under Compose, a tag is due by the time at which
// the engine last set it, and so always if the engine does not say.
func policyOf(svc system.Service, all []system.Service, tagged time.Time) system.PullPolicy {
	policy := svc.Pull
	for _, other := range all {
		if other.Archive != "" || other.Build != nil || system.FullName(other.Image) != system.FullName(svc.Image) {
			continue
		}
		due := other.PullEvery > 0 && time.Since(tagged).Abs() >= other.PullEvery && !strings.Contains(svc.Image, "@")
		if due || other.Pull == system.PullAlways {
			return system.PullAlways
		} else if policy == system.PullNever {
			policy = other.Pull
		}
	}
	return policy
}

// tellProvenance says once of each image where it came from.
func tellProvenance(e *engine.Engine, services []system.Service, images map[string]engine.Image, note func(string)) {
	told := map[string]bool{}
	for _, svc := range services {
		found, ok := images[svc.Name]
		place, key := e.Place(), svc.ImageSource()+" "+found.Ref()
		if found.JustPulled {
			place = "its registry"
		}
		if ok && !told[key] {
			told[key] = true
			note(found.Provenance(svc, place))
		}
	}
}

func failureOf(svc system.Service, err error) error {
	return schema.ReasonOf(fmt.Errorf("%s: %w", svc.Name, err), schema.HostError).At(svc.Name)
}
