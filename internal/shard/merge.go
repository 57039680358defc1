// Package shard makes one run of the shards of one: it decides which belong
// together, says what is missing or different, and seals a bundle of their worlds.
package shard

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/judge/verdict"
	"github.com/thesis/thesis/internal/version"
	"github.com/thesis/thesis/pkg/schema"
)

// Request says what to merge.
type Request struct {
	// Shards are verified, and each is a different run.
	Shards []*corpus.Bundle
	// Problems say why others could not be had.
	Problems []schema.Reason
	// Lock is the project's. It is nil only if the shards were asked to skip it.
	Lock *schema.Lock
	// Known are the runs in which to look for a FAIL that was left out.
	Known []corpus.Entry
}

// Plan is a merge that is decided, and not yet sealed.
type Plan struct {
	schema.RunVerdict
	// Run is its run.json.
	Run schema.Run
	// Whole is zero if no shard got as far as to say.
	Whole   schema.Whole
	Results []schema.Result

	lead *corpus.Bundle
	// interrupted says that the caller stopped the run, so that some shards may never have begun.
	interrupted bool
	// sources has the shard of each of Worlds.
	sources []*corpus.Bundle
}

// Decide works out a merge, and changes nothing. It fails if a run is no shard,
// or if there is none.
func Decide(req Request) (*Plan, error) {
	found := findings{}
	for _, why := range req.Problems {
		found.add(why)
	}
	for _, b := range req.Shards {
		if err := isShard(b); err != nil {
			return nil, err
		}
	}
	if len(req.Shards) == 0 {
		return nil, append(found.reasons(), schema.MergeMissing.Reason("there is no shard to merge"))[0]
	}
	p := &Plan{lead: lead(req.Shards), interrupted: found.has(schema.RunInterrupted)}
	shards := p.choose(req.Shards, &found)
	p.describe(shards)
	for _, b := range shards {
		p.take(b, &found)
	}
	p.sort()
	p.checkComplete(shards, &found)
	p.checkLock(req.Lock, &found)
	p.checkLuck(req.Known, &found)
	p.decide(found.reasons())
	return p, nil
}

func isShard(b *corpus.Bundle) error {
	switch s := b.Run.Shard; {
	case len(b.Run.Merged) > 0:
		return schema.ConfigInvalid.Reason("%s is a merge, not a shard", b.ID).Try("name its shards, which `thesis runs show %s` lists", b.ID)
	case s == nil:
		return schema.ConfigInvalid.Reason("%s is not a shard", b.ID).Try("merge runs that were made with --shard I/N")
	case s.Index < 0 || s.Index >= s.Count || s.Count > MaxShards || s.Worlds < 1 || s.Worlds > maxWorlds:
		return schema.ConfigInvalid.Reason("%s claims to be shard %s of %d worlds, which no run can be", b.ID, s, s.Worlds)
	}
	return nil
}

// choose returns, by index, one run for each shard that belongs with the lead.
func (p *Plan) choose(all []*corpus.Bundle, found *findings) (chosen []*corpus.Bundle) {
	byIndex, want := map[int]*corpus.Bundle{}, identityOf(p.lead)
	for _, b := range all {
		index := b.Run.Shard.Index
		if differences := identityOf(b).against(want); differences != "" {
			found.add(schema.MergeMismatch.Reason("%s differs from %s, and is left out: %s", name(b), name(p.lead), differences))
			continue
		}
		if other := byIndex[index]; other != nil {
			found.add(schema.MergeRepeated.Reason("%s and %s are both shard %s", other.ID, b.ID, b.Run.Shard))
			if failed(other) || !failed(b) {
				continue
			}
		}
		byIndex[index] = b
	}
	for _, index := range slices.Sorted(maps.Keys(byIndex)) {
		chosen = append(chosen, byIndex[index])
	}
	return chosen
}

func (p *Plan) describe(shards []*corpus.Bundle) {
	from := p.lead.Run
	p.Run = schema.Run{
		Command: from.Command, Profile: from.Profile, Seed: from.Seed, Planned: from.Shard.Worlds, Narrowed: from.Narrowed,
		Lock: from.Lock, System: from.System, Oracle: from.Oracle, Thesis: version.Build(), Host: version.Host(),
	}
	for _, b := range shards {
		p.Run.Merged = append(p.Run.Merged, schema.MergedShard{
			Shard: *b.Run.Shard, Run: b.ID, BundleSHA: b.Manifest.BundleSHA, Thesis: b.Run.Thesis, Host: b.Run.Host,
		})
	}
	p.RunVerdict = schema.RunVerdict{
		Schema: schema.VerdictSchema, Profile: from.Profile, Seed: from.Seed, Planned: p.Run.Planned, Lock: from.Lock, System: from.System,
	}
	for _, b := range shards {
		if whole := b.Verdict.Whole; whole != nil {
			p.Whole = *whole
		}
	}
}

// take adds a shard's worlds and its reasons, but for the one that says it is only a shard.
func (p *Plan) take(b *corpus.Bundle, found *findings) {
	for _, why := range b.Verdict.Reasons {
		if why.Code != schema.RunShard && why.Code != schema.RunNarrowed {
			why.Message = name(b) + ": " + why.Message
			found.add(why)
		}
	}
	seen := map[string]bool{}
	for _, o := range b.Verdict.Worlds {
		if !b.Run.Shard.Owns(o.Name) || seen[o.Name] {
			found.add(schema.MergeMismatch.Reason("%s has a %.40q that it should not have", name(b), o.Name))
			continue
		}
		seen[o.Name] = true
		result, err := examine(b, o)
		if err != nil {
			found.add(schema.MergeMismatch.Reason("%s: %s: %v", name(b), o.Name, err))
		}
		p.Results, p.sources = append(p.Results, result), append(p.sources, b)
	}
}

// sort puts the worlds in the order of their numbers.
func (p *Plan) sort() {
	byName := map[string]*corpus.Bundle{}
	for i, r := range p.Results {
		byName[r.Name] = p.sources[i]
	}
	slices.SortFunc(p.Results, func(a, b schema.Result) int { return cmp.Or(len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name)) })
	p.Worlds = make([]schema.Outcome, len(p.Results))
	for i, r := range p.Results {
		p.Worlds[i], p.sources[i] = r.Outcome, byName[r.Name]
	}
}

func (p *Plan) decide(reasons []schema.Reason) {
	p.Verdict, p.Reasons = verdict.Run(p.Planned, reasons, p.Worlds)
	p.ExitCode = p.Verdict.ExitCode()
}

// Seal copies the worlds into a new bundle, and returns its folder. If it fails,
// the plan's verdict is no PASS.
func (p *Plan) Seal(ctx context.Context, c *corpus.Corpus) (dir string, err error) {
	// What the shards showed before an interruption is still sealed as one run.
	live, err := c.Begin(context.WithoutCancel(ctx), p.Run)
	if err == nil {
		p.fill(live)
		p.RunVerdict.Run, dir, err = live.Seal(p.RunVerdict)
	}
	if err != nil {
		p.decide(append(p.Reasons, schema.ReasonOf(err, schema.HostError)))
	}
	return dir, err
}

func (p *Plan) fill(live *corpus.Live) {
	found := findings{}
	if err := live.Adopt(p.lead, schema.LockFile); err != nil {
		found.add(schema.ReasonOf(err, schema.HostError))
	}
	for i, w := range p.Worlds {
		if err := live.Adopt(p.sources[i], w.Name); err != nil {
			found.add(schema.ReasonOf(err, schema.HostError))
		}
	}
	p.decide(append(p.Reasons, found.reasons()...))
}
