package resolve

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/thesis/thesis/internal/image/cache"
	"github.com/thesis/thesis/internal/image/local"
	"github.com/thesis/thesis/internal/image/platform"
	"github.com/thesis/thesis/internal/image/progress"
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
	if kept, found, err := r.recall(ctx, q); found || err != nil {
		return kept, err
	}
	if err := q.mayPull(); err != nil {
		return Image{}, err
	}
	found, err := r.pull(ctx, q)
	if err == nil {
		r.tell(q, found.Pulled, "")
	}
	return found, err
}

// tell says what a tag stands for in this run.
func (r *resolver) tell(q *request, pulled, more string) {
	if _, digest, _ := strings.Cut(pulled, "@"); q.hasTag() {
		r.note(q.Image + " is " + digest + more)
	}
}

// asksEngine is false where only the registry's word counts.
func (q *request) asksEngine() bool {
	return q.name == "" || q.Pinned == "" && q.Pull != system.PullAlways
}

func (q *request) hasTag() bool { return !strings.Contains(q.name, "@") }

// isStale reports whether the policy wants the registry asked again. What a digest stands for cannot change.
func (q *request) isStale(pulled time.Time) bool {
	aged := q.stands > 0 && time.Since(pulled).Abs() >= q.stands
	return q.hasTag() && q.Pull != system.PullNever && (q.Pull == system.PullAlways || aged)
}

func (q *request) mayPull() error {
	if q.name == "" {
		return schema.ImageUnavailable.Reason("only an engine knows an image by its id, and none that answers has this one").
			Try("start the engine, or name the image by its tag")
	}
	if q.Pull == system.PullNever {
		return schema.ImageUnavailable.Reason("neither the cache nor an engine has it for %s, and pull_policy is never",
			q.platform()).Try("pull or build it first, or remove pull_policy")
	}
	return nil
}

// recall returns the image that a name was last pulled as, if the policy lets that stand.
func (r *resolver) recall(ctx context.Context, q *request) (_ Image, found bool, err error) {
	record, found := r.cache.Recall(cache.Name{Text: q.name, Platform: q.platform()})
	pulled, _ := time.Parse(time.RFC3339, record.Stamp)
	if !found || q.isStale(pulled) {
		return Image{}, false, nil
	}
	kept, found, err := r.cache.Get(ctx, record.ID)
	if !found || err != nil || q.Platform != "" && !platform.Serves(platform.Text(kept.Config.Platform), q.Platform) {
		return Image{}, false, err
	}
	r.tell(q, record.Pulled, ", from the cache, pulled on "+pulled.Local().Format(time.DateOnly))
	described, err := local.Describe(kept)
	return Image{described, record.Pulled}, true, err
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
	if err != nil {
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
