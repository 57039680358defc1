package corpus

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/thesis/thesis/pkg/schema"
)

// Policy says which runs to prune. OlderThan and MaxSize each select runs; with
// neither, every run is selected. Keep, and the guards, then hold some back.
type Policy struct {
	// Keep is how many of each profile's newest passing runs stay, for each command.
	Keep *int `json:"keep,omitempty"`
	// OlderThan selects runs by their start.
	OlderThan *Age `json:"older_than,omitempty"`
	// MaxSize selects the oldest runs, until the rest fit in it.
	MaxSize *Size `json:"max_size,omitempty"`
	// Slim takes only a run's logs and histories.
	Slim bool `json:"-"`
}

// Or takes each rule that p lacks from the project's policy. If neither has any, it returns the default rules.
func (p Policy) Or(project Policy) Policy {
	p.Keep = cmp.Or(p.Keep, project.Keep)
	p.OlderThan = cmp.Or(p.OlderThan, project.OlderThan)
	p.MaxSize = cmp.Or(p.MaxSize, project.MaxSize)
	if p.Keep == nil && p.OlderThan == nil && p.MaxSize == nil {
		p.Keep, p.OlderThan = new(10), new(30*day)
	}
	return p
}

// Guard is a reason to keep a run that a policy selects.
type Guard string

// The guards.
const (
	Pinned       Guard = "pinned"
	Cited        Guard = "cited"
	LastWitness  Guard = "last-witness"
	Newest       Guard = "newest"
	Unattributed Guard = "unattributed"
	Damaged      Guard = "damaged"
)

// Kept is a run that a guard held back.
type Kept struct {
	ID     string `json:"run"`
	Guard  Guard  `json:"guard"`
	Detail string `json:"detail,omitempty"`
}

// Taken is a run that goes to the trash, with the bytes that go.
type Taken struct {
	Entry
	Size Size `json:"size"`
}

// Plan is what a prune will do. Both lists are oldest first.
type Plan struct {
	Policy Policy  `json:"policy"`
	Take   []Taken `json:"take"`
	Kept   []Kept  `json:"kept"`
	// Runs and Size describe the stored runs before the prune.
	Runs  int  `json:"runs"`
	Size  Size `json:"size"`
	Freed Size `json:"freed"`
}

// Attributed reports whether each of a run's outcomes that is neither PASS nor
// FAIL has a known cause. It is given what Examine returned; with slim, the
// answer must not rest on the run's logs.
type Attributed func(e Entry, b *Bundle, damage []Damage, slim bool) bool

// PlanPrune decides what to prune, and changes nothing. The plan holds for as
// long as the caller's Share or Own does. Live runs are never in it.
func (c *Corpus) PlanPrune(ctx context.Context, p Policy, now time.Time, attributed Attributed) (*Plan, error) {
	x, err := c.Index()
	if err != nil {
		return nil, err
	}
	wanted, err := c.wanted(ctx)
	if err != nil {
		return nil, err
	}
	runs := slices.DeleteFunc(x.Runs, func(e Entry) bool { return e.Place != Stored })
	slices.SortStableFunc(runs, byStart)
	plan := &Plan{Policy: p, Take: []Taken{}, Kept: []Kept{}, Runs: len(runs)}
	sizes := make([]Size, len(runs))
	for i, e := range runs {
		// A folder that cannot be measured cannot be verified, so it is kept below.
		sizes[i], _ = sizeOf(c.path(e.ID), nil)
		plan.Size += sizes[i]
	}
	witnesses, newest := lastWitnesses(runs, c.whole), newestPasses(runs, p.Keep)
	guard := func(e Entry) (Guard, string) {
		if guard, detail := wanted.guard(e.ID); guard != "" {
			return guard, detail
		}
		if bugs := witnesses[e.ID]; bugs != nil {
			return LastWitness, strings.Join(bugs, ", ")
		}
		if newest[e.ID] {
			return Newest, e.Profile
		}
		b, damage := c.Examine(e, Thorough)
		known := attributed(e, b, damage, p.Slim)
		switch {
		case len(damage) > 0 && (!known || p.Slim || e.Summary == nil):
			return Damaged, damage[0].String()
		case !known:
			return Unattributed, ""
		}
		return "", ""
	}
	for i, e := range runs {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if !p.selects(now.Sub(e.started()), plan.Size-plan.Freed) {
			continue
		}
		size := sizes[i]
		if p.Slim {
			if size, _ = sizeOf(c.path(e.ID), slimmable); size == 0 {
				continue
			}
		}
		if guard, detail := guard(e); guard != "" {
			plan.Kept = append(plan.Kept, Kept{e.ID, guard, detail})
			continue
		}
		plan.Take, plan.Freed = append(plan.Take, Taken{e, size}), plan.Freed+size
	}
	return plan, nil
}

func (p Policy) selects(age time.Duration, left Size) bool {
	return p.OlderThan == nil && p.MaxSize == nil ||
		p.OlderThan != nil && Age(age) > *p.OlderThan ||
		p.MaxSize != nil && left > *p.MaxSize
}

func byStart(a, b Entry) int { return a.started().Compare(b.started()) }

func (e Entry) started() time.Time {
	if e.Summary == nil {
		return time.Time{}
	}
	return e.Started
}

// newestPasses picks, of runs that are oldest first, the last n of each profile that passed.
// Each command is counted apart: a regress seals many runs under one profile's name.
func newestPasses(runs []Entry, n *int) map[string]bool {
	picked, count := map[string]bool{}, map[[2]string]int{}
	for _, e := range slices.Backward(runs) {
		if n == nil || e.Summary == nil || e.Verdict != schema.Pass {
			continue
		}
		if kind := [2]string{e.Profile, e.Command}; count[kind] < *n {
			picked[e.ID] = true
			count[kind]++
		}
	}
	return picked
}

// lastWitnesses returns the bugs for which each run must stay. A bug's witness
// is the newest run that shows it, verifies and has its history. Until one is
// found, each run that shows the bug is the best there is, and stays.
func lastWitnesses(runs []Entry, whole func(Entry) bool) map[string][]string {
	needed, settled := map[string][]string{}, map[schema.Bug]bool{}
	for _, e := range slices.Backward(runs) {
		bugs := slices.DeleteFunc(e.Bugs(), func(bug schema.Bug) bool { return settled[bug] })
		if len(bugs) == 0 {
			continue
		}
		sound := whole(e)
		for _, bug := range bugs {
			settled[bug] = sound
			needed[e.ID] = append(needed[e.ID], bug.String())
		}
	}
	return needed
}

// whole reports whether a stored run verifies and has its history.
func (c *Corpus) whole(e Entry) bool {
	b, damage := c.Examine(e, Thorough)
	return len(damage) == 0 && !b.Slim()
}

// Bugs lists the bugs that the run's worlds showed, each once.
func (e Entry) Bugs() (bugs []schema.Bug) {
	if e.Summary == nil {
		return nil
	}
	for _, w := range e.Worlds {
		for _, bug := range w.Bugs {
			if !slices.Contains(bugs, bug) {
				bugs = append(bugs, bug)
			}
		}
	}
	return bugs
}
