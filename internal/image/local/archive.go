package local

import (
	"context"
	"path/filepath"

	"github.com/thesis/thesis/internal/image"
	"github.com/thesis/thesis/internal/image/archive"
	"github.com/thesis/thesis/internal/image/cache"
	"github.com/thesis/thesis/internal/system"
)

// Archive reads a service's Archive, unless that is as it was when the cache took its image.
func (s *Sources) Archive(ctx context.Context, svc system.Service, platform string) (Image, error) {
	name, stamp := cache.Name{Text: svc.Archive, Platform: platform}, archive.Stamp(svc.Archive)
	if stamp != "" {
		// With no platform asked for, another may have been taken.
		stamp += svc.Platform
	}
	if svc.Image != "" {
		name.Text += " (" + svc.Image + ")"
	}
	if unpacked, found := s.recall(ctx, name, stamp); found {
		return Describe(unpacked)
	}
	s.Note("reading " + filepath.Base(svc.Archive))
	saved, err := archive.Open(ctx, svc.Archive, archive.WantOf(svc))
	if err != nil {
		return Image{}, err
	}
	defer saved.Close()
	unpacked, err := s.addVerified(ctx, saved)
	if err != nil {
		return Image{}, err
	}
	s.remember(name, unpacked, stamp)
	return Describe(unpacked)
}

// addVerified checks even the layers that the cache has, so that a damaged archive is refused on every machine.
func (s *Sources) addVerified(ctx context.Context, saved *archive.Image) (cache.Image, error) {
	verified := make(chan error, 1)
	go func() { verified <- saved.Verify(ctx) }()
	unpacked, err := s.add(ctx, saved)
	if damage := <-verified; damage != nil {
		return cache.Image{}, damage
	}
	return unpacked, err
}

// DescribeArchive returns the facts that Archive would, and unpacks nothing.
func DescribeArchive(ctx context.Context, svc system.Service) (image.Facts, error) {
	saved, err := archive.Open(ctx, svc.Archive, archive.WantOf(svc))
	if err != nil {
		return image.Facts{}, err
	}
	defer saved.Close()
	config, err := saved.Config()
	if err != nil {
		return image.Facts{}, err
	}
	described, err := Describe(cache.Image{Config: config})
	return described.Facts, err
}
