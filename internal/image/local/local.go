// Package local finds the images that come from this machine: from an archive, an engine or a builder.
package local

import (
	"context"
	"sync"

	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/image"
	"github.com/thesis/thesis/internal/image/archive"
	"github.com/thesis/thesis/internal/image/cache"
)

// Sources puts images into a cache for one run. It is safe for concurrent use. A platform is never empty.
type Sources struct {
	Cache *cache.Cache
	// Note is told of anything that takes long.
	Note func(string)

	connecting sync.Once
	engine     *engine.Engine
	silence    error

	building sync.Mutex
	builds   engine.Builds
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

// Close ends its connections.
func (s *Sources) Close() {
	if s.engine != nil {
		s.engine.Close()
	}
}

func (s *Sources) add(ctx context.Context, saved *archive.Image) (cache.Image, error) {
	content, err := saved.Content()
	if err != nil {
		return cache.Image{}, err
	}
	return s.Cache.Add(ctx, content)
}

// recall returns the image that a name last stood for, if it had this stamp then and the cache still has it.
func (s *Sources) recall(ctx context.Context, name cache.Name, stamp string) (_ cache.Image, found bool) {
	record, known := s.Cache.Recall(name)
	if !known || stamp == "" || record.Stamp != stamp {
		return cache.Image{}, false
	}
	unpacked, found, err := s.Cache.Get(ctx, record.ID)
	return unpacked, found && err == nil
}

// remember may fail unheard: the next run then only takes longer.
func (s *Sources) remember(name cache.Name, unpacked cache.Image, stamp string) {
	_ = s.Cache.Remember(name, cache.Record{ID: unpacked.ID, Stamp: stamp})
}
