// Package hunt finds bugs with no schedule written, reduces them, and tells
// whether and since when a system has them. An interleaving does not replay, so
// every answer here is k of n, and the number of trials follows the measured rate.
package hunt

import (
	"context"
	"math"

	"github.com/thesis/thesis/internal/corpus/stats"
	"github.com/thesis/thesis/pkg/schema"
)

// Miss is the greatest chance, at a rate's lower bound, that clean trials hide the bug.
const Miss = 0.01

// The rate of a bug is measured until it has shown this often, or for this many trials.
const (
	sightings   = 5
	maxMeasured = 60
)

// leastRate stands for a lower bound that rounds to 0.
const leastRate = 1e-12

// stopRule reports whether the trials so far are enough.
type stopRule func(schema.Rate) bool

// tryWorld runs trials of a world until they are enough, and returns them. With an error, it returns those that it had.
type tryWorld func(ctx context.Context, w schema.World, enough stopRule) (schema.Rate, error)

// LowerBound is the least rate, at 95%, that agrees with what was seen.
func LowerBound(r schema.Rate) float64 { return stats.Lower(r.Reproduced, r.Trials, stats.Confidence) }

// Needed returns how many clean trials make a miss less likely than miss, at
// the lower bound of a rate that is not 0.
func Needed(r schema.Rate, miss float64) int {
	return int(min(math.Log(miss)/math.Log1p(-max(LowerBound(r), leastRate)), math.MaxInt32-1)) + 1
}

// missChance is the chance that n trials show nothing of a bug at a rate's lower bound.
func missChance(r schema.Rate, n int) float64 { return math.Pow(1-LowerBound(r), float64(n)) }

// measure finds the rate of a bug, which must show.
func measure(try func(stopRule) (schema.Rate, error)) (schema.Rate, error) {
	r, err := try(func(r schema.Rate) bool { return r.Reproduced >= sightings || r.Trials >= maxMeasured })
	if err == nil && r.Reproduced == 0 {
		err = schema.NotReproduced.Reason("the bug did not show in %d trials", r.Trials)
	}
	return r, err
}

// comparison is Wald's sequential test of whether a smaller world shows a bug
// about as often as the original did, or far more seldom. One lucky
// reproduction cannot pass it, and a few unlucky trials cannot fail it.
type comparison struct{ likely, unlikely float64 }

// The chances of keeping a world that has lost the bug, and of dropping one that has not.
const (
	wrongKeep = 0.005
	wrongDrop = 0.05
)

func compareWith(original schema.Rate) comparison {
	likely := 0.9 * float64(original.Reproduced) / float64(original.Trials+1)
	return comparison{likely, likely / 8}
}

func (c comparison) evidence(r schema.Rate) float64 {
	hits, misses := float64(r.Reproduced), float64(r.Trials-r.Reproduced)
	return hits*math.Log(c.likely/c.unlikely) + misses*math.Log((1-c.likely)/(1-c.unlikely))
}

func (c comparison) keeps(r schema.Rate) bool {
	return c.evidence(r) >= math.Log((1-wrongDrop)/wrongKeep)
}

func (c comparison) decided(r schema.Rate) bool {
	return c.keeps(r) || c.evidence(r) <= math.Log(wrongDrop/(1-wrongKeep))
}
