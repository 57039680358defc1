package kube

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/project/lock"
	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/internal/shard"
	"github.com/thesis/thesis/internal/shard/shardtest"
	"github.com/thesis/thesis/pkg/schema"
)

func TestOptionsThatNoClusterCouldRunAreRefused(t *testing.T) {
	for want, change := range map[string]func(*Options, *shard.Runner){
		"":                         func(_ *Options, r *shard.Runner) { r.Backend = podBackend },
		`cannot run on "nomad"`:    func(o *Options, _ *shard.Runner) { o.On = "nomad" },
		"needs --image":            func(o *Options, _ *shard.Runner) { o.Image = "" },
		"and --shards":             func(o *Options, _ *shard.Runner) { o.Shards = 0 },
		"not the name of an image": func(o *Options, _ *shard.Runner) { o.Image = "a b" },
		"cannot take --shard":      func(_ *Options, r *shard.Runner) { r.Part.Count = 2 },
		`backend, not on "docker"`: func(_ *Options, r *shard.Runner) { r.Backend = "docker" },
	} {
		o, r := Options{On: "kubernetes", Image: "image", Shards: 2}, shard.Runner{}
		if change(&o, &r); want == "" {
			require.NoError(t, o.Check(r))
		} else {
			require.ErrorContains(t, o.Check(r), want)
		}
	}
}

// cameBack returns a run of four worlds in two pods, and its clean shards in a corpus.
func cameBack(t *testing.T) (*Remote, *corpus.Corpus, Outcome) {
	approved := schema.Lock{Programs: map[string]map[string]schema.Program{lock.OracleName: {lock.Platform: {}}}}
	shards, err := shardtest.Shards(approved, 2, 4)
	require.NoError(t, err)
	c, outcome := corpus.Open(t.TempDir()), Outcome{}
	b := shard.Batch{Test: &run.Test{Profile: &project.Profile{Name: "default"}}, Worlds: make([]schema.World, 4)}
	for _, s := range shards {
		id, err := s.Seal(c)
		require.NoError(t, err)
		outcome.Runs, b.Seed = append(outcome.Runs, id), s.Run.Seed
		for _, w := range s.Worlds {
			b.Worlds[schema.WorldNumber(w.Name)-1] = w.Plan
		}
	}
	return &Remote{batch: b, lock: &approved, pinner: &pinner{}}, c, outcome
}

func TestShardsPassOnlyAsPartOfTheRunThatWasPlannedHere(t *testing.T) {
	otherKinds := func(b *shard.Batch) { b.Worlds[0].Duration++; b.Kinds = []string{"disk.power"} }
	for name, c := range map[string]struct {
		change func(*shard.Batch)
		passes bool
	}{
		"the same":                      {func(*shard.Batch) {}, true},
		"another seed":                  {func(b *shard.Batch) { b.Seed++ }, false},
		"another profile":               {func(b *shard.Batch) { b.Test.Profile.Name = "other" }, false},
		"another plan":                  {otherKinds, false},
		"a search of another plan":      {func(b *shard.Batch) { b.Worlds[0].Duration++; b.Searching = true }, false},
		"a search that left a kind out": {func(b *shard.Batch) { otherKinds(b); b.Searching = true }, true},
		"such a search of fewer worlds": {func(b *shard.Batch) {
			otherKinds(b)
			b.Searching, b.Worlds = true, append(b.Worlds, schema.World{})
		}, false},
	} {
		r, runs, outcome := cameBack(t)
		c.change(&r.batch)
		m, err := r.decide(t.Context(), runs, outcome)
		require.NoError(t, err, name)
		require.Equal(t, c.passes, m.Verdict == schema.Pass, name)
		if !c.passes {
			require.Contains(t, m.Reasons[0].Message, "is not part of the run that was planned here", name)
		}
	}
}

func TestTheProjectIsBlamedOnlyIfNoPodCouldRunIt(t *testing.T) {
	r, runs, outcome := cameBack(t)
	outcome.Runs[1], outcome.Problems = "", []schema.Reason{schema.ConfigInvalid.Reason("no such program")}
	m, err := r.decide(t.Context(), runs, outcome)
	require.NoError(t, err)
	require.Equal(t, schema.Inconclusive, m.Verdict)
	require.Equal(t, schema.MergeMismatch, m.Reasons[0].Code)

	outcome.Runs[0] = ""
	_, err = r.decide(t.Context(), runs, outcome)
	require.Equal(t, schema.ConfigInvalid, schema.ReasonOf(err, "").Code)
}
