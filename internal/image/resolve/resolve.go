// Package resolve finds and unpacks the image of each service, once a run.
package resolve

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/thesis/thesis/internal/child/idmap"
	"github.com/thesis/thesis/internal/image/cache"
	"github.com/thesis/thesis/internal/image/local"
	"github.com/thesis/thesis/internal/image/platform"
	"github.com/thesis/thesis/internal/image/remote"
	"github.com/thesis/thesis/internal/system"
)

// atOnce is how many images are fetched side by side.
const atOnce = 4

// Image is a service's image.
type Image struct {
	local.Image
	// Pulled is NAME@DIGEST, if it came from a registry.
	Pulled string
}

// Images are those of one run. None is pruned before Close.
type Images struct {
	// Of is by service.
	Of map[string]Image

	cache *cache.Cache
}

// Unchanged returns an error unless their files are still as they were unpacked.
func (i *Images) Unchanged() error { return i.cache.Unchanged() }

// Close lets the images be pruned.
func (i *Images) Close() error { return i.cache.Close() }

// Services resolves the image of each of these services. It tells note of anything that takes long, one call at a
// time.
func Services(ctx context.Context, ids idmap.Map, services []system.Service, note func(string)) (*Images, error) {
	return resolve(ctx, ids, services, note, false)
}

// Refresh is Services, but asks the registry again what each tag stands for, unless pull_policy is never.
func Refresh(ctx context.Context, ids idmap.Map, services []system.Service, note func(string)) (*Images, error) {
	return resolve(ctx, ids, services, note, true)
}

func resolve(
	ctx context.Context, ids idmap.Map, services []system.Service, note func(string), fresh bool,
) (*Images, error) {
	services = slices.Clone(services)
	if err := platform.Choose(services); err != nil {
		return nil, err
	}
	requests, err := gather(services)
	if err != nil {
		return nil, err
	}
	for _, q := range requests {
		q.fresh = fresh
	}
	if err := local.CheckBuilder(ctx, services); err != nil {
		return nil, err
	}
	store, err := cache.Open(ids)
	if err != nil {
		return nil, err
	}
	r := newResolver(store, note)
	defer r.close()
	found, err := each(ctx, requests, r.image)
	if err != nil {
		_ = store.Close()
		return nil, err
	}
	for _, svc := range services {
		if has := platform.Text(found[svc.Name].Config.Platform); svc.Platform == "" && !platform.Serves(has, "") {
			note(fmt.Sprintf("%s runs an image for %s, which is not this machine's platform", svc.Name, has))
		}
	}
	return &Images{Of: found, cache: store}, nil
}

// hostSources is what local.Sources does.
type hostSources interface {
	Archive(ctx context.Context, svc system.Service, platform string) (local.Image, error)
	Build(ctx context.Context, svc system.Service, platform string) (local.Image, error)
	Copies(ctx context.Context, name, platform string) ([]local.Copy, error)
	Take(ctx context.Context, held local.Copy) (local.Image, error)
	Close()
}

// resolver holds the sources of one run.
type resolver struct {
	// cache is nil for Pins on a machine that can have none.
	cache    *cache.Cache
	host     hostSources
	registry *remote.Client
	note     func(string)
	// building keeps the output of one build together.
	building sync.Mutex
}

func newResolver(store *cache.Cache, note func(string)) *resolver {
	var noting sync.Mutex
	inTurn := func(text string) {
		noting.Lock()
		defer noting.Unlock()
		note(text)
	}
	return &resolver{
		cache: store, host: &local.Sources{Cache: store, Note: inTurn}, registry: remote.NewClient(), note: inTurn,
	}
}

func (r *resolver) close() {
	r.host.Close()
	r.registry.Close()
}

// each answers requests side by side, and returns the answers by service. The first failure ends the others.
func each[T any](
	ctx context.Context, requests []*request, answer func(context.Context, *request) (T, error),
) (map[string]T, error) {
	answers := make([]T, len(requests))
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i, q := range requests {
		group.Go(func() (err error) {
			if err = working.Err(); err == nil {
				answers[i], err = answer(working, q)
			}
			return q.blame(err)
		})
	}
	if err := group.Wait(); ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, err
	}
	byService := map[string]T{}
	for i, q := range requests {
		for _, name := range q.services {
			byService[name] = answers[i]
		}
	}
	return byService, nil
}

// image asks the first source that applies, and refuses what this machine cannot run.
func (r *resolver) image(ctx context.Context, q *request) (found Image, err error) {
	var from string
	switch {
	case q.Archive != "":
		found.Image, err = r.host.Archive(ctx, q.Service, q.platform())
	case q.Build != nil:
		r.building.Lock()
		defer r.building.Unlock()
		found.Image, err = r.host.Build(ctx, q.Service, q.platform())
	default:
		found, from, err = r.named(ctx, q, getter{r.take, r.pull})
	}
	if err != nil {
		return Image{}, err
	}
	r.note(found.Provenance(q.Service, from))
	return found, platform.Accept(found.Config.Platform, q.Platform)
}
