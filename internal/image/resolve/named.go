package resolve

import (
	"context"
	"errors"
	"maps"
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

// getter gets the image that is chosen for a name: whole for a run, or only described for a Pin.
type getter struct {
	take func(context.Context, *request, local.Copy) (Image, error)
	// fetch is given the marks of the copies that the registry's answer outdates.
	fetch func(_ context.Context, _ *request, outdates map[string]string) (Image, error)
}

// lastPull is what the registry last said of a name. If the cache no longer has that image, only its ID is known.
type lastPull struct {
	Image
	isKept   bool
	asked    time.Time
	outdates map[string]string
}

// isNewerThan reports whether a copy was as it is when the registry was asked. One of the very image that
// it gave may take the place of the cache's.
func (p lastPull) isNewerThan(held local.Copy) bool {
	if !p.isKept && held.ID == p.ID.String() {
		return false
	}
	if mark, seen := p.outdates[held.Place]; seen {
		return mark == held.Mark()
	}
	return !held.Tagged.IsZero() && held.Tagged.Before(p.asked)
}

// named lets the newest word on a name stand: a copy that the host has got since the registry was last asked, or else
// the registry's answer. The policy says when to ask again.
func (r *resolver) named(ctx context.Context, q *request, get getter) (_ Image, from string, err error) {
	copies, err := r.copies(ctx, q)
	if err != nil {
		return Image{}, "", err
	}
	last, err := r.recall(ctx, q)
	if err != nil {
		return Image{}, "", err
	}
	held := slices.IndexFunc(copies, func(c local.Copy) bool { return q.Rebuilt || !last.isNewerThan(c) })
	due := !last.isKept || q.isDue(last.asked) || q.mayMove() && (q.fresh || q.Rebuilt)
	if held >= 0 {
		if due, err = r.isCopyDue(ctx, q, copies[held], last); err != nil {
			return Image{}, "", err
		}
	}
	if due {
		found, err := r.ask(ctx, q, get, copies, last)
		// A tag that is merely due stands while its registry is away.
		if !isAway(err) || q.fresh || q.Pull == system.PullAlways || !last.isKept && held < 0 {
			return found, "its registry" + found.pulledAs(copies), err
		}
		r.note(err.Error())
	}
	if held >= 0 {
		found, err := get.take(ctx, q, copies[held])
		return found, copies[held].Place, err
	}
	return last.Image, "the cache, pulled on " + last.asked.Local().Format(time.DateOnly) + last.pulledAs(copies), nil
}

// copies lists the host's images of a name. A name with a digest means the same in a host that cannot be asked.
func (r *resolver) copies(ctx context.Context, q *request) ([]local.Copy, error) {
	if q.Pinned != "" {
		return nil, nil
	}
	copies, err := r.host.Copies(ctx, q.Image, q.platform())
	if !q.hasTag() {
		return copies, context.Cause(ctx)
	}
	return copies, err
}

// isCopyDue reports whether the registry is to be asked, though the host's copy is the newest word.
func (r *resolver) isCopyDue(ctx context.Context, q *request, held local.Copy, last lastPull) (bool, error) {
	switch {
	case !q.mayMove():
		return false, nil
	case q.Pull == system.PullAlways:
		return true, nil
	case q.Rebuilt:
		return false, nil
	case q.isDue(held.Tagged) && q.isDue(last.asked), q.fresh && held.ID == last.ID.String():
		return true, nil
	case !q.fresh:
		return false, nil
	}
	// A refresh must not put an older push in the place of what was built here. Podman's name for that begins
	// with localhost.
	names := q.ownNames(held.RepoDigests)
	if len(names) == 0 || strings.HasPrefix(q.name, "localhost/") && last.asked.IsZero() {
		return false, nil
	}
	err := r.findPushed(ctx, q, names, held.ID)
	if err == nil || ctx.Err() != nil || isAway(err) {
		return true, err
	}
	r.note("keeping the copy of " + q.Image + ", which its registry does not give: " + err.Error())
	return false, nil
}

// findPushed looks for a copy in its registry by its digests, and then by its id, since Buildah keeps no digest of
// what it pushes.
func (r *resolver) findPushed(ctx context.Context, q *request, names []string, id string) error {
	meter := progress.Start(q.Image, r.note)
	for _, name := range names {
		if _, err := r.registry.Find(ctx, name, q.Platform, meter); err == nil || isAway(err) {
			return err
		}
	}
	return r.registry.FindSettings(ctx, q.name, id, meter)
}

func (r *resolver) ask(ctx context.Context, q *request, get getter, copies []local.Copy, last lastPull) (Image, error) {
	if err := q.mayPull(); err != nil {
		return Image{}, err
	}
	// An engine that is not running keeps its mark.
	outdates := map[string]string{}
	maps.Copy(outdates, last.outdates)
	for _, held := range copies {
		outdates[held.Place] = held.Mark()
	}
	return get.fetch(ctx, q, outdates)
}

// pulledAs gives the registry's digest, and names the copies that are passed over for it.
func (i Image) pulledAs(copies []local.Copy) string {
	_, digest, _ := strings.Cut(i.Pulled, "@")
	said := " as " + digest
	for _, held := range copies {
		if !i.is(held) {
			said += ", not the earlier copy in " + held.Place
		}
	}
	return said
}

func (i Image) is(held local.Copy) bool { return i.Digest == held.Digest || i.ID.String() == held.ID }

func isAway(err error) bool {
	_, away := errors.AsType[remote.UnreachableError](err)
	return away
}

// ownNames keeps the names that are in the request's repository.
func (q *request) ownNames(names []string) []string {
	own, _ := remote.Parse(q.name)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		ref, err := remote.Parse(name)
		return err != nil || own == nil || own.Name() != ref.Name()
	})
}

func (q *request) hasTag() bool { return !strings.Contains(q.name, "@") }

// mayMove reports whether the registry could, and may, give another answer than it did.
func (q *request) mayMove() bool { return q.name != "" && q.hasTag() && q.Pull != system.PullNever }

func (q *request) isDue(pulled time.Time) bool {
	return q.mayMove() && (q.Pull == system.PullAlways || q.stands > 0 && time.Since(pulled).Abs() >= q.stands)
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

// recall makes the request fresh if its record is damaged, since that may have outdated a copy.
func (r *resolver) recall(ctx context.Context, q *request) (last lastPull, err error) {
	if r.cache == nil {
		return last, nil
	}
	name := cache.Name{Text: q.name, Platform: q.platform()}
	record, found := r.cache.Recall(name)
	if !found {
		q.fresh = q.fresh || r.cache.HasLost(name)
		return last, nil
	}
	last.ID, last.outdates = record.ID, record.Outdates
	last.asked, _ = time.Parse(time.RFC3339, record.Stamp)
	kept, found, err := r.cache.Get(ctx, record.ID)
	if !found || err != nil || q.Platform != "" && !platform.Serves(platform.Text(kept.Config.Platform), q.Platform) {
		return last, err
	}
	described, err := local.Describe(kept)
	last.Image, last.isKept = Image{Image: described, Pulled: record.Pulled}, true
	return last, err
}

func (r *resolver) take(ctx context.Context, _ *request, held local.Copy) (Image, error) {
	taken, err := r.host.Take(ctx, held)
	return Image{Image: taken}, err
}

func (r *resolver) pull(ctx context.Context, q *request, outdates map[string]string) (_ Image, err error) {
	asked := time.Now().UTC().Format(time.RFC3339Nano)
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
	record := cache.Record{ID: unpacked.ID, Pulled: found.Pulled, Stamp: asked, Outdates: outdates}
	// With its digests among its names, the image can be pinned later with no network.
	for _, name := range slices.Compact([]string{found.Pulled, found.Named, q.name}) {
		if err := r.cache.Remember(cache.Name{Text: name, Platform: q.platform()}, record); err != nil {
			return Image{}, err
		}
	}
	described, err := local.Describe(unpacked)
	return Image{Image: described, Pulled: found.Pulled}, err
}
