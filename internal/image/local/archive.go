package local

import (
	"context"
	"path/filepath"

	"github.com/thesis/thesis/internal/image/archive"
	"github.com/thesis/thesis/internal/image/cache"
	"github.com/thesis/thesis/internal/system"
)

// Archive reads a service's Archive, unless that is as it was when the cache took its image.
func (s *Sources) Archive(ctx context.Context, svc system.Service, platform string) (Image, error) {
	name, stamp := cache.Name{Text: svc.Archive, Platform: platform}, archive.Stamp(svc.Archive)
	if svc.Image != "" {
		name.Text += " (" + svc.Image + ")"
	}
	if record, known := s.Cache.Recall(name); known && stamp != "" && record.Stamp == stamp {
		if unpacked, found, err := s.Cache.Get(ctx, record.ID); err == nil && found {
			return Describe(unpacked)
		}
	}
	s.Note("reading " + filepath.Base(svc.Archive))
	saved, err := archive.Open(ctx, svc.Archive, archive.Want{Name: svc.Image, Platform: platform})
	if err != nil {
		return Image{}, err
	}
	defer saved.Close()
	unpacked, err := s.addVerified(ctx, saved)
	if err != nil {
		return Image{}, err
	}
	// Without the record, the next run only takes longer.
	_ = s.Cache.Remember(name, cache.Record{ID: unpacked.ID, Stamp: stamp})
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

func (s *Sources) add(ctx context.Context, saved *archive.Image) (cache.Image, error) {
	content, err := saved.Content()
	if err != nil {
		return cache.Image{}, err
	}
	return s.Cache.Add(ctx, content)
}
