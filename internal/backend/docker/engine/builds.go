package engine

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/thesis/thesis/internal/system"
)

// Builder is an Engine or a Command.
type Builder interface {
	// Build builds an image, and reports the build's output to say. The services among its contexts have been built.
	Build(ctx context.Context, b system.Build, platform string, say func(string)) (Image, error)

	build(ctx context.Context, b system.Build, platform string, say func(string)) (id string, err error)
	pull(ctx context.Context, name, platform string, say func(string)) error
}

// Builds makes each build once, after those that it is built on.
type Builds struct {
	Builder Builder
	Note    func(string)
	done    []built
}

type built struct {
	recipe   *system.Build
	platform string
	image    Image
	tag      string
}

// Make returns the image of a service's build. The platform may be empty, for the builder's own.
func (b *Builds) Make(ctx context.Context, service string, recipe *system.Build, platform string) (Image, error) {
	made, err := b.make(ctx, service, recipe, platform)
	return made.image, err
}

func (b *Builds) make(ctx context.Context, service string, recipe *system.Build, platform string) (built, error) {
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
	b.Note("building the image of " + service)
	image, err := b.Builder.Build(ctx, build, platform, func(line string) { b.Note("  " + line) })
	if err != nil {
		return built{}, err
	}
	made := built{recipe, platform, image, BuildTag(build, platform)}
	b.done = append(b.done, made)
	return made, nil
}
