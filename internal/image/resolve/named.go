package resolve

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/thesis/thesis/internal/image/cache"
	"github.com/thesis/thesis/internal/image/local"
	"github.com/thesis/thesis/internal/image/platform"
	"github.com/thesis/thesis/internal/image/progress"
	"github.com/thesis/thesis/internal/image/remote"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// named takes an image from the engine, else from the cache, else from its registry.
func (r *resolver) named(ctx context.Context, q *request) (Image, error) {
	if q.asksEngine() {
		if held, found, err := r.host.Engine(ctx, q.Image, q.platform()); found || err != nil {
			return Image{Image: held}, err
		}
	}
	return r.keptOrFetched(ctx, q, r.pull)
}

// keptOrFetched applies the policy. A tag that is merely due to be asked after stands while its registry is away.
func (r *resolver) keptOrFetched(
	ctx context.Context, q *request, fetch func(context.Context, *request) (Image, error),
) (Image, error) {
	kept, pulled, isKept, err := r.recall(ctx, q)
	if err != nil {
		return Image{}, err
	}
	if !isKept || q.isDue(pulled) {
		if err := q.mayPull(); err != nil {
			return Image{}, err
		}
		found, err := fetch(ctx, q)
		if err == nil {
			r.tell(q, found, "")
		}
		if _, away := errors.AsType[remote.UnreachableError](err); !away || !isKept {
			return found, err
		}
		r.note(err.Error())
	}
	r.tell(q, kept, ", from the cache, pulled on "+pulled.Local().Format(time.DateOnly))
	return kept, nil
}

// tell says what a tag stands for in this run.
func (r *resolver) tell(q *request, found Image, more string) {
	if _, digest, _ := strings.Cut(found.Pulled, "@"); q.hasTag() {
		r.note(q.Image + " is " + digest + more)
	}
}

// asksEngine is false where an engine's copy will not do.
func (q *request) asksEngine() bool {
	return q.name == "" || q.Pinned == "" && q.Pull != system.PullAlways
}

func (q *request) hasTag() bool { return !strings.Contains(q.name, "@") }

// mayMove reports whether the registry could, and may, give another answer than it did.
func (q *request) mayMove() bool { return q.hasTag() && q.Pull != system.PullNever }

func (q *request) isDue(pulled time.Time) bool {
	return q.mayMove() && q.stands > 0 && time.Since(pulled).Abs() >= q.stands
}

func (q *request) mayPull() error {
	if q.name == "" {
		return schema.ImageUnavailable.Reason("only an engine knows an image by its id, and none here has this one").
			Try("start the engine, or name the image by its tag")
	}
	if q.Pull == system.PullNever {
		return schema.ImageUnavailable.Reason("neither the cache nor an engine has it for %s, and pull_policy is never",
			q.platform()).Try("pull or build it first, or remove pull_policy")
	}
	return nil
}

// recall returns the image that a name was last pulled as, and when, unless only the registry's word counts.
func (r *resolver) recall(ctx context.Context, q *request) (_ Image, pulled time.Time, found bool, err error) {
	if r.cache == nil || q.mayMove() && (q.fresh || q.Pull == system.PullAlways) {
		return Image{}, pulled, false, nil
	}
	record, found := r.cache.Recall(cache.Name{Text: q.name, Platform: q.platform()})
	if !found {
		return Image{}, pulled, false, nil
	}
	kept, found, err := r.cache.Get(ctx, record.ID)
	if !found || err != nil || q.Platform != "" && !platform.Serves(platform.Text(kept.Config.Platform), q.Platform) {
		return Image{}, pulled, false, err
	}
	pulled, _ = time.Parse(time.RFC3339, record.Stamp)
	described, err := local.Describe(kept)
	return Image{described, record.Pulled}, pulled, true, err
}

func (r *resolver) pull(ctx context.Context, q *request) (_ Image, err error) {
	r.note("pulling " + q.Image)
	meter := progress.Start(q.Image, r.note)
	defer func() { meter.End(err) }()
	found, err := r.registry.Find(ctx, q.name, q.Platform, meter)
	if err != nil {
		return Image{}, err
	}
	if err := platform.Accept(found.Config.Platform, q.Platform); err != nil {
		return Image{}, err
	}
	unpacked, err := r.cache.Add(ctx, found.Content)
	if why, ok := errors.AsType[schema.Reason](err); ok && why.Code == schema.ImageUnavailable {
		// It does not matter at which of a layer's files the registry failed.
		return Image{}, why
	} else if err != nil {
		return Image{}, schema.ReasonOf(err, schema.ImageUnavailable)
	}
	record := cache.Record{ID: unpacked.ID, Pulled: found.Pulled, Stamp: time.Now().UTC().Format(time.RFC3339)}
	// With its digests among its names, the image can be pinned later with no network.
	for _, name := range slices.Compact([]string{found.Pulled, found.Named, q.name}) {
		if err := r.cache.Remember(cache.Name{Text: name, Platform: q.platform()}, record); err != nil {
			return Image{}, err
		}
	}
	described, err := local.Describe(unpacked)
	return Image{described, found.Pulled}, err
}
