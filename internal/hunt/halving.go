package hunt

import (
	"context"
	"fmt"
	"math/bits"
	"slices"

	"github.com/thesis/thesis/pkg/schema"
)

// Step is what was found at one commit.
type Step struct {
	Commit string `json:"commit"`
	// Found is "good", "bad" or "skipped".
	Found string `json:"found"`
	schema.Rate
	Why string `json:"why,omitempty"`
}

// Halving is what the halving of a line of commits has found.
type Halving struct {
	Steps []Step `json:"steps"`
	// Candidates hold the first bad commit, which is known once there is only one.
	Candidates []string `json:"candidates"`
	// MissPPM bounds the chance that the last good commit was called so by luck,
	// if the bug shows there as often as the lower bound of its rate where it was seen.
	MissPPM int64 `json:"miss_ppm"`
}

// tryCommit is tryWorld on the system of one commit. Its error
// has the code schema.Untestable if that commit does not build or cannot be judged.
type tryCommit func(ctx context.Context, commit string, enough stopRule) (schema.Rate, error)

type bisector struct {
	Halving
	try  tryCommit
	note func(Step)
	// rate is that of the bad end, and clean the trials that make a commit good.
	rate  schema.Rate
	clean int
}

// halveCommits finds the first commit that shows a bug. The commits are in order, from
// one that is said to be good to one that is said to be bad; it confirms both.
func halveCommits(ctx context.Context, try tryCommit, commits []string, note func(Step)) (Halving, error) {
	b := &bisector{Halving: Halving{Steps: []Step{}}, try: try, note: note}
	good, bad := 0, len(commits)-1
	err := b.confirmEnds(ctx, commits)
	var skipped []int
	for err == nil {
		at, ok := nearestMiddle(good, bad, skipped)
		if !ok {
			break
		}
		var step Step
		switch step, err = b.test(ctx, commits[at]); step.Found {
		case "good":
			good = at
		case "bad":
			bad = at
		case "skipped":
			skipped, err = append(skipped, at), nil
		}
	}
	b.Candidates = commits[good+1 : bad+1]
	if err == nil && len(b.Candidates) > 1 {
		err = schema.BisectAmbiguous.Reason("the first bad commit is one of %d, of which only the last could be tested",
			len(b.Candidates))
	}
	return b.Halving, err
}

func (b *bisector) confirmEnds(ctx context.Context, commits []string) (err error) {
	good, bad := commits[0], commits[len(commits)-1]
	b.rate, err = measure(func(enough stopRule) (schema.Rate, error) { return b.try(ctx, bad, enough) })
	if err != nil {
		return fmt.Errorf("at the bad end, %.12s: %w", bad, err)
	}
	b.record(Step{Commit: bad, Found: "bad", Rate: b.rate})
	// Any one commit that is wrongly called good misleads the rest, so they share the chance.
	steps := bits.Len(uint(len(commits)))
	b.clean = Needed(b.rate, Miss/float64(steps))
	b.MissPPM = int64(missChance(b.rate, b.clean)*float64(steps)*1e6) + 1
	step, err := b.test(ctx, good)
	if step.Found == "bad" {
		err = schema.BisectGoodIsBad.Reason("the bug shows there too")
	}
	if err != nil {
		return fmt.Errorf("at the good end, %.12s: %w", good, err)
	}
	return nil
}

func (b *bisector) test(ctx context.Context, commit string) (Step, error) {
	r, err := b.try(ctx, commit, func(r schema.Rate) bool { return r.Reproduced > 0 || r.Trials >= b.clean })
	step := Step{Commit: commit, Rate: r}
	switch {
	case r.Reproduced > 0:
		step.Found = "bad"
	case err == nil:
		step.Found = "good"
	case schema.ReasonOf(err, schema.InternalError).Code == schema.Untestable:
		step.Found, step.Why = "skipped", err.Error()
	default:
		return step, err
	}
	b.record(step)
	return step, err
}

func (b *bisector) record(step Step) {
	b.Steps = append(b.Steps, step)
	b.note(step)
}

// nearestMiddle picks a commit strictly between two that has not been skipped.
func nearestMiddle(good, bad int, skipped []int) (int, bool) {
	middle := (good + bad) / 2
	for distance := range bad - good {
		for _, at := range []int{middle - distance, middle + distance} {
			if at > good && at < bad && !slices.Contains(skipped, at) {
				return at, true
			}
		}
	}
	return 0, false
}
