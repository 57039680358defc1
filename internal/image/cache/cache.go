// Package cache keeps unpacked images on this machine, by digest, and remembers what their names stood for.
package cache

import (
	"context"
	"errors"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	docker "github.com/moby/docker-image-spec/specs-go/v1"

	"github.com/thesis/thesis/internal/child/idmap"
	"github.com/thesis/thesis/internal/system"
)

// Cache is safe for concurrent use, also by several processes. No image that it has returned is pruned before Close.
type Cache struct{}

// Image is an unpacked image.
type Image struct {
	// ID is the digest of its configuration, which covers its layers.
	ID     v1.Hash
	Config docker.DockerOCIImage
	Root   system.Root
}

// Name is a way in which an image was asked for.
type Name struct {
	// Text is an image's full name, or says which archive or build it came from.
	Text string
	// Platform is the one that was asked for, and is never empty.
	Platform string
}

// Record is what a Name stood for.
type Record struct {
	ID v1.Hash
	// Pulled is NAME@DIGEST, for an image from a registry.
	Pulled string
	// Stamp is for the source's own use: it tells whether an archive, say, has changed since.
	Stamp string
}

// Open opens the cache under $XDG_CACHE_HOME/thesis, for files with owners as ids can give them.
func Open(ids idmap.Map) (*Cache, error) { return nil, errors.ErrUnsupported }

// Add unpacks what the cache lacks of an image. It reads only the layers that it needs, each by one call of its
// Compressed, and checks every digest. If reading one fails, errors.As finds that error in the result.
func (c *Cache) Add(ctx context.Context, image v1.Image) (Image, error) {
	return Image{}, errors.ErrUnsupported
}

// Get returns an image that is wholly in the cache.
func (c *Cache) Get(ctx context.Context, id v1.Hash) (_ Image, found bool, err error) {
	return Image{}, false, errors.ErrUnsupported
}

// Remember records what a name now stands for.
func (c *Cache) Remember(Name, Record) error { return errors.ErrUnsupported }

// Recall returns what a name last stood for. The image may have been pruned since.
func (c *Cache) Recall(Name) (_ Record, found bool) { return Record{}, false }

// Close lets its images be pruned.
func (c *Cache) Close() error { return nil }
