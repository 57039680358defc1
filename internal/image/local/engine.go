package local

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/image"
	"github.com/thesis/thesis/internal/image/archive"
	"github.com/thesis/thesis/internal/image/cache"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// patience is how long an engine has for its first answer.
const patience = 5 * time.Second

// connect returns the engine that the docker backend would use, or nil. It tells note of one that is there but
// unusable, since that may hold a newer image than the run will find elsewhere.
func connect(ctx context.Context, note func(string)) *engine.Engine {
	e, err := engine.ConnectWithin(ctx, os.Getenv, patience)
	if err != nil && ctx.Err() == nil && schema.ReasonOf(err, schema.HostError).Code != schema.EngineUnreachable {
		note(err.Error() + "; going on without its images")
	}
	return e
}

func (s *Sources) connected(ctx context.Context) *engine.Engine {
	s.connecting.Do(func() { s.engine = connect(ctx, s.Note) })
	return s.engine
}

// Engine takes an image from a Docker or Podman engine, if one is reachable and has it, or else from the storage of
// the podman or buildah command.
func (s *Sources) Engine(ctx context.Context, name, platform string) (_ Image, found bool, err error) {
	var unpacked cache.Image
	if e := s.connected(ctx); e != nil {
		var held engine.Image
		if held, found, err = e.Find(ctx, name, platform); found {
			unpacked, err = s.fromEngine(ctx, e, held, cache.Name{Text: name + " (engine)", Platform: platform})
		}
	}
	if !found && err == nil {
		unpacked, found, err = s.stored(ctx, name, platform)
	}
	if !found || err != nil {
		return Image{}, false, err
	}
	described, err := Describe(unpacked)
	return described, err == nil, err
}

// DescribeEngine returns the facts of an image that an engine has, and the names, as NAME@DIGEST, by which the engine
// believes that registries have it. It unpacks nothing.
func DescribeEngine(ctx context.Context, name, platform string) (_ image.Facts, pulled []string, found bool, err error) {
	e := connect(ctx, func(string) {})
	if e == nil {
		return image.Facts{}, nil, false, nil
	}
	defer e.Close()
	held, found, err := e.Find(ctx, name, platform)
	return held.Facts, held.RepoDigests, found, err
}

// fromEngine copies an engine's image, unless the cache has it.
func (s *Sources) fromEngine(
	ctx context.Context, e *engine.Engine, held engine.Image, as cache.Name,
) (cache.Image, error) {
	unpacked, found := s.cached(ctx, held, as)
	if !found {
		s.Note("copying " + as.Text + " into the cache")
		saved, err := saveFromEngine(ctx, e, held.ID, as.Platform)
		if err != nil {
			return cache.Image{}, unavailable(ctx, err)
		}
		defer saved.Close()
		if unpacked, err = s.add(ctx, saved); err != nil {
			return cache.Image{}, err
		}
	}
	s.remember(as, unpacked, held.ID)
	return unpacked, nil
}

// cached finds an image by an engine's id, which is the cache's too. In the containerd store it is instead the digest
// by which a registry gives the image, so only the cache's records can tell.
func (s *Sources) cached(ctx context.Context, held engine.Image, as cache.Name) (_ cache.Image, found bool) {
	id, _ := v1.NewHash(held.ID)
	for _, name := range held.RepoDigests {
		record, known := s.Cache.Recall(cache.Name{Text: system.FullName(name), Platform: as.Platform})
		if known && strings.HasSuffix(name, "@"+held.ID) {
			id = record.ID
		}
	}
	if unpacked, found, err := s.Cache.Get(ctx, id); found && err == nil {
		return unpacked, true
	}
	return s.recall(ctx, as, held.ID)
}

func saveFromEngine(ctx context.Context, e *engine.Engine, id, platform string) (*archive.Image, error) {
	file, err := archive.Scratch()
	if err != nil {
		return nil, err
	}
	if err := e.Save(ctx, id, file); err != nil {
		_ = file.Close()
		return nil, err
	}
	return archive.Read(ctx, file, "the image that "+e.Product()+" saved", archive.Want{Platform: platform})
}

// unavailable explains a failure to copy an image, for which the user's files are not to blame.
func unavailable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	why := schema.ReasonOf(fmt.Errorf("copying its image: %w", err), schema.ImageUnavailable)
	if why.Code == schema.ImageUnavailable || why.Code == schema.ConfigInvalid {
		return schema.ImageUnavailable.Reason("%s", why.Message).Try("remove that image, and pull or build it again")
	}
	return why
}
