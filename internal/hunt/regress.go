package hunt

import (
	"context"
	"fmt"

	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/project/lock"
	"github.com/thesis/thesis/internal/shard"
	"github.com/thesis/thesis/pkg/schema"
)

// Suite is every regression of a project.
type Suite []*Prepared

// PrepareSuite checks every regression before any runs.
func PrepareSuite(ctx context.Context, r shard.Runner) (Suite, error) {
	if _, err := project.Find(r.Dir); err != nil {
		return nil, err
	}
	all, err := Regressions(r.Dir)
	if err != nil {
		// A regression that was locked and is gone is drift, not an empty folder.
		empty := schema.ReasonOf(err, schema.HostError).Code == schema.RegressEmpty
		if drift := verifyLock(r.Dir); drift != nil && empty && !r.Unlocked {
			return nil, drift
		}
		return nil, err
	}
	suite := make(Suite, len(all))
	for i, s := range all {
		if suite[i], err = Prepare(ctx, r, s); err != nil {
			return nil, fmt.Errorf("%s: %w", s.Name, err)
		}
	}
	return suite, nil
}

func verifyLock(dir string) error {
	p, err := project.Load(dir)
	if err != nil {
		return err
	}
	snapshot, err := lock.Take(p)
	if err == nil {
		_, err = snapshot.Verify()
	}
	return err
}

// RegressPlan is what a Suite would replay.
type RegressPlan struct {
	Schema      string              `json:"schema"`
	Regressions []PlannedRegression `json:"regressions"`
}

// PlannedRegression is one regression of a RegressPlan.
type PlannedRegression struct {
	Name   string     `json:"name"`
	Bug    schema.Bug `json:"bug"`
	Trials int        `json:"trials"`
}

// Plan starts nothing.
func (s Suite) Plan() (plan RegressPlan) {
	for _, p := range s {
		plan.Regressions = append(plan.Regressions, PlannedRegression{p.Name, p.Bug, p.DefaultTrials()})
	}
	return plan
}

// Regressed is the outcome of a Suite: the worst of its replays.
type Regressed struct {
	Schema   string         `json:"schema"`
	Verdict  schema.Verdict `json:"verdict"`
	ExitCode int            `json:"exit_code"`
	// Reasons say why a regression could not be run or sealed. None ran after it.
	Reasons     []schema.Reason `json:"reasons,omitempty"`
	Planned     int             `json:"planned"`
	Regressions []Replayed      `json:"regressions"`
}

// Run replays each regression as a run of its own.
func (s Suite) Run(ctx context.Context) Regressed {
	return s.replayEach(func(p *Prepared) (Replayed, error) {
		if ctx.Err() != nil {
			return Replayed{}, context.Cause(ctx)
		}
		p.runner.Note(p.Name)
		return p.replay(ctx, "regress", 0)
	})
}

func (s Suite) replayEach(replay func(*Prepared) (Replayed, error)) Regressed {
	all := Regressed{Planned: len(s), Regressions: []Replayed{}}
	var verdicts []schema.Verdict
	for _, p := range s {
		r, err := replay(p)
		if err == nil {
			all.Regressions, verdicts, err = append(all.Regressions, r), append(verdicts, r.Verdict), r.Ended.SealErr
		}
		if err != nil {
			all.Reasons = []schema.Reason{schema.ReasonOf(fmt.Errorf("%s: %w", p.Name, err), schema.HostError)}
			verdicts = append(verdicts, schema.Inconclusive)
			break
		}
	}
	all.Verdict = schema.Worst(verdicts...)
	all.ExitCode = all.Verdict.ExitCode()
	return all
}
