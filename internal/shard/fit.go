package shard

import (
	"fmt"
	"time"

	"github.com/thesis/thesis/internal/judge/evidence"
	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/internal/text"
)

const (
	// leastOperation is fewer bytes than an operation's two lines take, on average, in a history near the cap.
	leastOperation = 190
	// fastestClient is more operations a second than one client makes through the fabric. A rate
	// beyond it only says "as fast as possible".
	fastestClient = 10_000
)

// checkHistory refuses a profile whose load, at the rate that it asks for, passes the cap on a world's history.
func checkHistory(test *run.Test) error {
	p := test.Profile
	rate, load := int64(min(p.Workload.Rate, p.Workload.Clients*fastestClient)), p.Duration.D()
	const most = evidence.MaxHistory / leastOperation
	operations := float64(rate) * load.Seconds()
	if operations <= most {
		return nil
	}
	return test.Project.ProfileAt(p, "duration").
		Errorf("%s at %d operations a second is %.0f operations, and a world's history is capped at %d MiB, "+
			"which holds fewer than %d", load, rate, operations, evidence.MaxHistory>>20, most).
		Try("lower duration to well under %s, and run more worlds; or lower workload.rate",
			time.Duration(most/rate)*time.Second)
}

// CheckBudget refuses a batch whose load alone outlasts the profile's budget, even if some
// pods share it. A budget from the command line means "stop by then", and gets only a note.
// A batch with faults from the command line can only FAIL, which takes one world.
func (b Batch) CheckBudget(pods int) error {
	if len(b.Faults) > 0 {
		return b.CheckOneFits(b.Test)
	}
	return b.checkBudget(b.Test, Part{b.Part.Index, max(b.Part.Count, pods)}.Size(len(b.Worlds)))
}

// CheckOneFits is CheckBudget for a command that goes on until its budget ends.
func (r Runner) CheckOneFits(test *run.Test) error { return r.checkBudget(test, 1) }

func (r Runner) checkBudget(test *run.Test, worlds int) error {
	p, budget := test.Profile, r.BudgetOf(test)
	parallel := max(r.Parallel, 1)
	atOnce := min(parallel, test.Project.Limits.WorldsAtOnce(parallel))
	rounds := (worlds + atOnce - 1) / atOnce
	// Booting takes time too, so a load of exactly the budget does not fit.
	load := time.Duration(min(float64(rounds)*float64(p.Duration), 1<<62))
	if load < budget {
		return nil
	}
	needs := fmt.Sprintf("the load alone takes %s (%s of %s, %d at a time), and the budget is %s",
		load, text.Plural(worlds, "world"), p.Duration.D(), atOnce, budget)
	if r.Budget != 0 {
		r.Note(needs + ", so this run could FAIL but not PASS")
		return nil
	}
	var other string
	if rounds > 1 && p.Duration.D() < budget {
		other = ", or raise --parallel"
		if test.Project.Limits.Worlds != nil {
			other += " and limits.worlds"
		}
	}
	return test.Project.ProfileAt(p, "budget").Errorf("%s", needs).
		Try("raise the profile's budget%s; to run as much as fits in some time, give --budget", other)
}
