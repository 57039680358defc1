package corpus

import (
	"slices"
	"strings"

	"github.com/thesis/thesis/pkg/schema"
)

// PoolKey is what outcomes must share to be counted together.
type PoolKey struct {
	Profile string `json:"profile"`
	// Plan is set for worlds that were not drawn from the profile's own faults.
	Plan   schema.Digest `json:"plan,omitzero"`
	Lock   schema.Digest `json:"lock"`
	System schema.Digest `json:"system"`
}

// Pool counts the outcomes that share a key.
type Pool struct {
	PoolKey
	Runs     int `json:"runs"`
	Trials   int `json:"trials"`
	Failures int `json:"failures"`
	// Plans counts the distinct plans among the trials.
	Plans int `json:"plans"`
	// NotTrials counts the worlds that ended neither PASS nor FAIL, and the runs
	// that ended before any world.
	NotTrials int `json:"not_trials"`
	// Bugs counts the worlds that showed each, and Reasons those that each kept
	// from being a trial.
	Bugs    map[string]int      `json:"bugs"`
	Reasons map[schema.Code]int `json:"reasons"`

	lastRun string
	plans   map[schema.Digest]bool
}

// Pools counts the outcomes of runs, in the order in which each key first appears.
func Pools(runs []Entry) []*Pool {
	var pools []*Pool
	byKey, seen := map[PoolKey]*Pool{}, Counted{}
	for _, e := range runs {
		if e.Summary == nil {
			continue
		}
		worlds := e.Worlds
		if len(worlds) == 0 && !slices.Contains(e.Reasons, schema.RunShard) {
			worlds = []schema.WorldSummary{{Reasons: e.Reasons}}
		}
		for _, w := range worlds {
			if !seen.First(e, w) {
				continue
			}
			key := PoolKey{Profile: e.Profile, Lock: e.Lock, System: e.System}
			if !e.drawnFromProfile() {
				key.Plan = w.World
			}
			if byKey[key] == nil {
				byKey[key] = &Pool{PoolKey: key, Bugs: map[string]int{}, Reasons: map[schema.Code]int{}, plans: map[schema.Digest]bool{}}
				pools = append(pools, byKey[key])
			}
			byKey[key].add(e.ID, w)
		}
	}
	return pools
}

// drawnFromProfile reports whether the run's worlds are a sample of its
// profile's. Fewer worlds, or a skipped lock, leave them one.
func (e Entry) drawnFromProfile() bool { return e.Command == "run" && !e.OwnFaults() }

// OwnFaults reports whether --fault replaced the profile's faults.
func (e Entry) OwnFaults() bool {
	return slices.ContainsFunc(e.Narrowed, func(why string) bool { return strings.HasPrefix(why, "--fault") })
}

func (p *Pool) add(run string, w schema.WorldSummary) {
	if p.lastRun != run {
		p.Runs, p.lastRun = p.Runs+1, run
	}
	if !w.Verdict.IsTrial() {
		p.NotTrials++
		if len(w.Reasons) > 0 {
			p.Reasons[w.Reasons[0]]++
		}
		return
	}
	p.plans[w.World] = true
	p.Trials, p.Plans = p.Trials+1, len(p.plans)
	if w.Verdict == schema.Fail {
		p.Failures++
	}
	for _, bug := range w.Bugs {
		p.Bugs[bug.String()]++
	}
}
