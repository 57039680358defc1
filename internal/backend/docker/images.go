package docker

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// resolveImages returns each service's image, and builds or pulls each image once.
func resolveImages(
	ctx context.Context, e *engine.Engine, services []system.Service, note func(string),
) (map[string]engine.Image, error) {
	images, pulled, builds := map[string]engine.Image{}, map[string]engine.Image{}, builder{engine: e, note: note}
	for _, svc := range services {
		if svc.Build == nil {
			continue
		}
		made, err := builds.make(ctx, svc.Name, svc.Build, cmp.Or(svc.Platform, svc.Build.Platform))
		if err != nil {
			return nil, failureOf(svc, err)
		}
		images[svc.Name] = made.image
	}
	for _, svc := range services {
		if svc.Build != nil || svc.OfHost {
			continue
		}
		key := system.FullName(svc.Image) + " " + svc.Platform
		if _, done := pulled[key]; !done {
			image, err := e.Obtain(ctx, svc.Image, svc.Platform, svc.Pull, note)
			if err != nil {
				return nil, failureOf(svc, err)
			}
			pulled[key] = image
		}
		images[svc.Name] = pulled[key]
	}
	return images, nil
}

func failureOf(svc system.Service, err error) error {
	return schema.ReasonOf(fmt.Errorf("%s: %w", svc.Name, err), schema.HostError).At(svc.Name)
}

// builder makes each build once, after those that it is built on.
type builder struct {
	engine *engine.Engine
	note   func(string)
	done   []built
}

type built struct {
	recipe   *system.Build
	platform string
	image    engine.Image
	tag      string
}

func (b *builder) make(ctx context.Context, service string, recipe *system.Build, platform string) (built, error) {
	for _, made := range b.done {
		if made.platform == platform && reflect.DeepEqual(made.recipe, recipe) {
			return made, nil
		}
	}
	build := *recipe
	build.Contexts = slices.Clone(build.Contexts)
	for i, named := range build.Contexts {
		if named.Service == "" {
			continue
		}
		base, err := b.make(ctx, named.Service, named.Build, cmp.Or(named.Build.Platform, platform))
		if err != nil {
			return built{}, fmt.Errorf("the image of %s: %w", named.Service, err)
		}
		build.Contexts[i].Source = system.ImageContext + base.tag
	}
	b.note("building the image of " + service)
	image, err := b.engine.Build(ctx, build, platform, func(line string) { b.note("  " + line) })
	if err != nil {
		return built{}, err
	}
	made := built{recipe, platform, image, engine.BuildTag(build, platform)}
	b.done = append(b.done, made)
	return made, nil
}
