package local

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/image/archive"
	"github.com/thesis/thesis/internal/image/cache"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// patience is how long an engine has for its first answer.
const patience = 5 * time.Second

// connected returns the engine that the docker backend would use, or nil. One that is there but silent is an error,
// since it may hold a newer image than the run would find elsewhere.
func (s *Sources) connected(ctx context.Context) (*engine.Engine, error) {
	s.connecting.Do(func() {
		var err error
		switch s.engine, err = engine.ConnectWithin(ctx, os.Getenv, patience); {
		case err == nil, ctx.Err() != nil:
		case engine.Lost(err):
			s.silence = schema.EngineLost.Reason("%v, and it may hold the image that is meant", err).
				Try("restart it, give it longer with %s, or do without it: DOCKER_HOST=unix:///none",
					engine.TimeoutVariable)
		case schema.ReasonOf(err, schema.HostError).Code != schema.EngineUnreachable:
			s.Note(err.Error() + "; going on without its images")
		}
	})
	return s.engine, cmp.Or(context.Cause(ctx), s.silence)
}

// Copy is an image that the host holds under a name. One in a command's storage has no Facts.
type Copy struct {
	engine.Image
	// Place names the engine or the storage.
	Place string

	as cache.Name
	// command has no name for an engine's copy.
	command engine.Command
}

// Mark changes when the name is given to another image, or is known to have been given again.
func (c Copy) Mark() string { return c.ID + " " + c.Tagged.UTC().Format(time.RFC3339Nano) }

// Copies lists what a name stands for in a Docker or Podman engine, and then in the storage of the podman or buildah
// command. It needs no cache.
func (s *Sources) Copies(ctx context.Context, name, platform string) (copies []Copy, err error) {
	e, err := s.connected(ctx)
	if err != nil {
		return nil, err
	} else if e != nil {
		held, found, err := e.Find(ctx, name, platform)
		if err != nil {
			return nil, err
		} else if as := (cache.Name{Text: name + " (engine)", Platform: platform}); found {
			copies = append(copies, Copy{Image: held, Place: e.Place(), as: as})
		}
	}
	stored, err := s.stored(ctx, name, platform)
	return append(copies, stored...), err
}

// Take puts one of Copies into the cache.
func (s *Sources) Take(ctx context.Context, held Copy) (_ Image, err error) {
	var unpacked cache.Image
	if held.command.Name == "" {
		unpacked, err = s.fromEngine(ctx, s.engine, held.Image, held.as)
	} else {
		unpacked, err = s.fromStorage(ctx, held)
	}
	if err != nil {
		return Image{}, err
	}
	return Describe(unpacked)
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
