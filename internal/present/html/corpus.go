package html

import (
	"context"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/pkg/schema"
)

type corpusPage struct {
	// Runs are newest first.
	Runs     []*listed
	Counts   map[schema.Verdict]int
	Damaged  int
	Pruned   int
	Bugs     []*sighting
	Pools    []*corpus.Pool
	Once     int
	Unsealed []corpus.Attempt
	Vanished []string
	Torn     int
}

type listed struct {
	corpus.Entry
	Damage []corpus.Damage
	Pinned bool
}

// sighting is all the worlds that showed one bug.
type sighting struct {
	schema.Bug
	Worlds      int
	First, Last corpus.Entry
	// World is the last that showed it.
	World string
}

// Corpus verifies every run of a project, and reports on them all. Nothing may
// move the runs meanwhile.
func Corpus(ctx context.Context, c *corpus.Corpus) (r Report, err error) {
	x, err := c.Index()
	if err != nil {
		return r, err
	}
	p := &corpusPage{Counts: map[schema.Verdict]int{}, Torn: x.Torn}
	if p.Unsealed, err = c.Attempts(); err != nil {
		return r, err
	}
	if p.Vanished, err = c.Vanished(); err != nil {
		return r, err
	}
	if len(x.Runs)+len(p.Unsealed)+len(p.Vanished) == 0 {
		return r, schema.CorpusEmpty.Reason("there is no run to report on")
	}
	pins, err := c.Pins()
	if err != nil {
		return r, err
	}
	var kept []corpus.Entry
	var rows []*listed
	for _, e := range x.Runs {
		row := &listed{Entry: e}
		_, row.Pinned = pins[e.ID]
		if p.Runs = append(p.Runs, row); !e.Pruned() {
			kept, rows = append(kept, e), append(rows, row)
		}
	}
	note := func(i int, _ *corpus.Bundle, damage []corpus.Damage) { rows[i].Damage = damage }
	if err := c.ExamineAll(ctx, kept, corpus.Thorough, note); err != nil {
		return r, err
	}
	if p.count(); p.Damaged > 0 {
		r.Damage = schema.EvidenceDamaged.Reason("%d of %s did not verify", p.Damaged, plural(len(p.Runs), "run")).
			Try("see which files with `thesis runs verify`")
	}
	r.HTML, err = render("thesis: "+plural(len(p.Runs), "run"), "corpus", p)
	return r, err
}

// count leaves damaged runs out of every figure but their own.
func (p *corpusPage) count() {
	var sound []corpus.Entry
	seen := corpus.Counted{}
	for _, run := range p.Runs {
		if !run.Sound() {
			p.Damaged++
			continue
		}
		if sound, p.Counts[run.Verdict] = append(sound, run.Entry), p.Counts[run.Verdict]+1; run.Pruned() {
			p.Pruned++
		}
		for _, w := range run.Worlds {
			if !seen.First(run.Entry, w) {
				continue
			}
			for _, bug := range w.Bugs {
				i := slices.IndexFunc(p.Bugs, func(s *sighting) bool { return s.Bug == bug })
				if i < 0 {
					i, p.Bugs = len(p.Bugs), append(p.Bugs, &sighting{Bug: bug, First: run.Entry})
				}
				s := p.Bugs[i]
				s.Worlds, s.Last, s.World = s.Worlds+1, run.Entry, w.Name
			}
		}
	}
	for _, pool := range slices.Backward(corpus.Pools(sound)) {
		if pool.Plan != (schema.Digest{}) && pool.Trials == 1 && pool.Failures+pool.NotTrials == 0 {
			p.Once++
		} else {
			p.Pools = append(p.Pools, pool)
		}
	}
	slices.Reverse(p.Runs)
}

// Sound reports whether anything may be said of the run's verdict.
func (l *listed) Sound() bool { return len(l.Damage) == 0 && l.Summary != nil }

// Why lists a run's bugs, and the root cause of each other outcome but a PASS.
func (l *listed) Why() string {
	var all []string
	for _, code := range l.Reasons {
		all = append(all, string(code))
	}
	for _, w := range l.Worlds {
		for _, bug := range w.Bugs {
			all = append(all, bug.String())
		}
		if !w.Verdict.IsTrial() && len(w.Reasons) > 0 {
			all = append(all, string(w.Reasons[0]))
		}
	}
	slices.Sort(all)
	return strings.Join(slices.Compact(all), ", ")
}
