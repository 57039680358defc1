package hunt

import (
	"context"
	"slices"

	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/pkg/schema"
)

// patience is by how many the worlds that are no trials may outnumber those that are.
const patience = 3

// Prover runs trials of one bug as worlds of a run.
type Prover struct {
	Run *run.Run
	// Bug, if it is not set, becomes the first that is seen.
	Bug schema.Bug
}

// Trials implements the type of that name. A world that fails in another way is
// a trial in which this bug did not show.
func (p *Prover) Trials(ctx context.Context, w schema.World, enough func(schema.Rate) bool) (r schema.Rate, err error) {
	var lost []schema.Reason
	running, decided := 0, false
	for !decided && err == nil {
		p.Run.Play(ctx, func() (schema.World, bool) {
			// Start no world that those under way will probably make needless.
			hit, missed := schema.Rate{Reproduced: running, Trials: running}, schema.Rate{Trials: running}
			if enough(r.Plus(missed)) && enough(r.Plus(hit)) {
				return w, false
			}
			running++
			return w, true
		}, func(_ schema.World, result schema.Result) bool {
			running--
			if result.Verdict.IsTrial() {
				r = r.Plus(p.rateOf(result))
			} else {
				lost = append(lost, result.Reasons[0])
			}
			return !enough(r) && len(lost) < r.Trials+patience
		})
		running, decided = 0, enough(r)
		if err = p.Run.Stopped(ctx); decided {
			err = nil
		} else if err == nil && len(lost) > 0 && (len(lost) >= r.Trials+patience || lost[0].Code == schema.WorldNotReady && r.Trials == 0) {
			err = schema.Untestable.Reason("%d of %d worlds were no trial: %s: %s", len(lost), len(lost)+r.Trials, lost[0].Code, lost[0].Message)
		}
	}
	return r, err
}

func (p *Prover) rateOf(result schema.Result) schema.Rate {
	if p.Bug == (schema.Bug{}) && len(result.Violations) > 0 {
		p.Bug = result.Violations[0].Bug
	}
	return RateOf(p.Bug, result.Outcome)
}

// RateOf counts the trials among some outcomes, and those that show a bug.
func RateOf(bug schema.Bug, outcomes ...schema.Outcome) (r schema.Rate) {
	for _, o := range outcomes {
		if o.Verdict.IsTrial() {
			r.Trials++
		}
		if slices.ContainsFunc(o.Violations, func(f schema.Finding) bool { return f.Bug == bug }) {
			r.Reproduced++
		}
	}
	return r
}
