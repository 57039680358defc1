package resolve

import (
	"cmp"
	"context"
	"slices"

	"github.com/thesis/thesis/internal/child/idmap"
	"github.com/thesis/thesis/internal/image/cache"
	"github.com/thesis/thesis/internal/image/local"
	"github.com/thesis/thesis/internal/image/platform"
	"github.com/thesis/thesis/internal/image/progress"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// Pin is where any machine gets the image that Services would give here.
type Pin struct {
	// Pulled is NAME@DIGEST.
	Pulled string
	// Digest is that of the image's Facts.
	Digest schema.Digest
}

// Pins returns a Pin by service, for services with neither an archive nor a build. It downloads no layer, and works
// where nothing can be unpacked. own is the platform of the machine that will run them.
func Pins(ctx context.Context, services []system.Service, own string, note func(string)) (map[string]Pin, error) {
	services = slices.Clone(services)
	if err := platform.Choose(services); err != nil {
		return nil, err
	}
	for i := range services {
		services[i].Platform = cmp.Or(services[i].Platform, own)
	}
	requests, err := gather(services)
	if err != nil {
		return nil, err
	}
	// A machine that can have no cache remembers no tag.
	store, err := cache.Open(idmap.Host())
	if err == nil {
		defer store.Close()
	}
	r := newResolver(store, note)
	defer r.close()
	return each(ctx, requests, r.pin)
}

func (r *resolver) pin(ctx context.Context, q *request) (Pin, error) {
	found, from, err := r.named(ctx, q, getter{
		take: r.pinHeld,
		fetch: func(ctx context.Context, q *request, _ map[string]string) (Image, error) {
			return r.describe(ctx, q, q.name)
		},
	})
	if err != nil {
		return Pin{}, err
	}
	r.note(found.Provenance(q.Service, from))
	return Pin{found.Pulled, found.Digest}, nil
}

// pinHeld looks in the registry for the host's image: under the digests that it was pulled by, and under its name.
func (r *resolver) pinHeld(ctx context.Context, q *request, held local.Copy) (Image, error) {
	names := q.ownNames(held.RepoDigests)
	problem := "no registry is known to have it"
	if q.name != "" {
		names = append(names, q.name)
	}
	for _, name := range names {
		found, err := r.describe(ctx, q, name)
		if problem = "its registry has another image of that name"; err != nil {
			problem = err.Error()
		} else if found.is(held) {
			return found, nil
		}
	}
	return Image{}, schema.ConfigInvalid.Reason("%s has it, but no other machine can get it: %s", held.Place, problem).
		Try("push it, or save it in the project's folder (docker save -o image.tar %s) and add "+
			"`x-thesis: {image: ./image.tar}`", q.Image)
}

// describe returns a registry's image without its files.
func (r *resolver) describe(ctx context.Context, q *request, name string) (Image, error) {
	found, err := r.registry.Find(ctx, name, q.Platform, progress.Start(q.Image, r.note))
	if err != nil {
		return Image{}, err
	}
	if err := platform.Match(found.Config.Platform, q.Platform); err != nil {
		return Image{}, err
	}
	id, err := found.Content.ConfigName()
	if err != nil {
		return Image{}, err
	}
	described, err := local.Describe(cache.Image{ID: id, Config: found.Config})
	return Image{Image: described, Pulled: found.Pulled}, err
}
