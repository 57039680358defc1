// Package local finds the images that come from this machine: from an archive, an engine or a builder.
package local

import (
	"context"
	"errors"

	"github.com/thesis/thesis/internal/image"
	"github.com/thesis/thesis/internal/image/cache"
	"github.com/thesis/thesis/internal/system"
)

// Sources puts images into a cache for one run. A platform is never empty.
type Sources struct {
	Cache *cache.Cache
	// Note is told of anything that takes long.
	Note func(string)
}

// Image is an image in the cache, with the digest that the docker backend would give it.
type Image struct {
	cache.Image
	image.Facts
}

// Describe gives an image that was not built here its facts.
func Describe(unpacked cache.Image) (Image, error) {
	var layers []string
	for _, id := range unpacked.Config.RootFS.DiffIDs {
		layers = append(layers, id.String())
	}
	facts, err := image.Describe(unpacked.Config.Platform, layers, &unpacked.Config.Config)
	return Image{unpacked, facts}, err
}

// CheckBuilder refuses services that are to be built, if the host has no builder.
func CheckBuilder(ctx context.Context, services []system.Service) error { return nil }

// Engine takes an image from a local Docker or Podman engine, if one is reachable and has it.
func (s *Sources) Engine(ctx context.Context, name, platform string) (_ Image, found bool, err error) {
	return Image{}, false, nil
}

// Build hands a service's build to a builder that the host has.
func (s *Sources) Build(ctx context.Context, svc system.Service, platform string) (Image, error) {
	return Image{}, errors.ErrUnsupported
}

// Close ends its connections.
func (s *Sources) Close() {}
