package hunt

import (
	"context"
	"path/filepath"
	"slices"
	"sync"

	"github.com/thesis/thesis/internal/corpus/stats"
	"github.com/thesis/thesis/internal/judge/evidence"
	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/pkg/schema"
)

// Search runs the worlds of a strategy: all of them if keepGoing is set, and
// otherwise until one FAILs.
func Search(ctx context.Context, r *run.Run, strategy Strategy, worlds int, keepGoing bool) {
	var features sync.Map
	r.Examine = func(dir string) {
		if e, err := evidence.Load(dir); err == nil {
			features.Store(filepath.Base(dir), Features(e))
		}
	}
	n := 0
	r.Play(ctx, func() (w schema.World, ok bool) {
		if n++; n > worlds {
			return w, false
		}
		w, err := strategy.World(r.Number(n))
		if err != nil {
			r.Add(schema.InternalError.Reason("%v", err))
		}
		return w, err == nil
	}, func(w schema.World, result schema.Result) bool {
		if shown, ok := features.LoadAndDelete(result.Name); ok && result.Verdict == schema.Pass {
			strategy.Learn(w, shown.([]string))
		}
		return keepGoing || result.Verdict != schema.Fail
	})
}

// FORWARD: for present/html.
var Tried = stats.Tried

// Sighting is one distinct bug, and the worlds that showed it.
type Sighting struct {
	schema.Bug
	Worlds []string `json:"worlds"`
}

// Bugs groups the failures among some outcomes by their bugs, in order of discovery.
func Bugs(outcomes []schema.Outcome) []Sighting {
	bugs := []Sighting{}
	for _, o := range outcomes {
		for _, f := range o.Violations {
			at := slices.IndexFunc(bugs, func(s Sighting) bool { return s.Bug == f.Bug })
			if at < 0 {
				at, bugs = len(bugs), append(bugs, Sighting{Bug: f.Bug})
			}
			bugs[at].Worlds = append(bugs[at].Worlds, o.Name)
		}
	}
	return bugs
}
