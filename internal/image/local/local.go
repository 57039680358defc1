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

// Archive reads a `docker save` archive, or an OCI layout as a folder or a tar.
func (s *Sources) Archive(ctx context.Context, path, platform string) (Image, error) {
	return Image{}, errors.ErrUnsupported
}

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
