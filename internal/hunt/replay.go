package hunt

import (
	"context"

	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/pkg/schema"
)

// unrated is how often a world is replayed if it never failed.
const unrated = 3

// DefaultTrials is how many clean trials show that the world's bug is gone, if a run can have so many.
func (s Stored) DefaultTrials() int {
	if s.Reproduced == 0 {
		return unrated
	}
	return min(Needed(s.Rate, Miss), project.MaxWorlds)
}

// Replay runs a stored world n times, or until it fails if untilFail is set. It
// keeps the run from a PASS unless that many clean trials rule the bug out.
func Replay(ctx context.Context, r *run.Run, s Stored, n int, untilFail bool) {
	left := n
	r.Play(ctx, func() (schema.World, bool) {
		left--
		return s.World, left >= 0
	}, func(_ schema.World, result schema.Result) bool { return !untilFail || result.Verdict != schema.Fail })
	if s.Reproduced == 0 {
		r.Add(schema.ReplayNoRate.Reason("no failure of this world is on record"))
	} else if needed := Needed(s.Rate, Miss); n < needed {
		r.Add(schema.ReplayTooFew.Reason("a bug that showed in %d of %d trials is ruled out by %d clean ones, not by %d", s.Reproduced, s.Trials, needed, n))
	}
}
