package shard

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/project/lock"
	"github.com/thesis/thesis/internal/shard/shardtest"
	"github.com/thesis/thesis/pkg/schema"
)

// bench has three clean shards of five worlds, and the corpus that they go into.
type bench struct {
	t      *testing.T
	c      *corpus.Corpus
	lock   *schema.Lock
	shards []shardtest.Shard
	// problems are those of the next merge's caller.
	problems []schema.Reason
}

func newBench(t *testing.T) *bench {
	t.Helper()
	b := &bench{
		t: t, c: corpus.Open(t.TempDir()),
		lock: &schema.Lock{Programs: map[string]map[string]schema.Program{lock.OracleName: {lock.Platform: {}}}},
	}
	b.split(3, 5)
	return b
}

func (b *bench) split(count, worlds int) {
	var err error
	b.shards, err = shardtest.Shards(*b.lock, count, worlds)
	require.NoError(b.t, err)
}

type change = func(*shardtest.Shard)

func (b *bench) seal(index int, changes ...change) string {
	s := b.shards[index]
	s.Worlds, s.Run.Shard = slices.Clone(s.Worlds), new(*s.Run.Shard)
	for _, change := range changes {
		change(&s)
	}
	id, err := s.Seal(b.c)
	require.NoError(b.t, err)
	return id
}

func (b *bench) all(changes ...change) (ids []string) {
	for i := range b.shards {
		ids = append(ids, b.seal(i, changes...))
	}
	return ids
}

func (b *bench) index() *corpus.Index {
	x, err := b.c.Index()
	require.NoError(b.t, err)
	return x
}

func (b *bench) decide(names ...string) (*Merge, error) {
	req := Request{Lock: b.lock, Problems: b.problems}
	return req.decideWith(b.t.Context(), b.c, names)
}

// merge seals a merge, which must verify and have the given verdict.
func (b *bench) merge(want schema.Verdict, names ...string) *Merge {
	b.t.Helper()
	p, err := b.decide(names...)
	require.NoError(b.t, err)
	dir, err := p.Seal(b.t.Context(), b.c)
	require.NoError(b.t, err)
	sealed, err := b.c.Bundle(dir)
	require.NoError(b.t, err)
	require.Empty(b.t, sealed.Verify())
	require.Equal(b.t, want, sealed.Verdict.Verdict, "%v", p.Reasons)
	return p
}

func (b *bench) says(p *Merge, code schema.Code, text string) {
	b.t.Helper()
	at := slices.IndexFunc(p.Reasons, func(why schema.Reason) bool { return why.Code == code })
	require.GreaterOrEqual(b.t, at, 0, "no %s in %v", code, p.Reasons)
	require.Contains(b.t, p.Reasons[at].Message, text)
}

func fails(s *shardtest.Shard) {
	s.Reasons, s.Worlds[0].Verdict = nil, schema.Fail
	s.Worlds[0].Violations = []schema.Finding{{Bug: schema.Bug{Oracle: "linearizable-kv", Class: "stale-read"}}}
}

func stopped(code schema.Code) change {
	return func(s *shardtest.Shard) { s.Worlds, s.Reasons = s.Worlds[:1], []schema.Reason{code.Reason("stopped")} }
}

func TestAllTheShardsPassInAnyOrderAndCountOnce(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	ids := b.all()
	p := b.merge(schema.Pass, ids[2], ids[0], ids[1], ids[0])
	for i, w := range p.Worlds {
		require.Equal(t, schema.WorldDir(i+1), w.Name)
	}
	b.merge(schema.Pass, ids...)
	runs := b.index().Runs
	for _, counted := range [][]corpus.Entry{runs, runs[3:], runs[2:4]} {
		pools := corpus.Pools(counted)
		require.Len(t, pools, 1)
		require.Equal(t, [2]int{5, 0}, [2]int{pools[0].Trials, pools[0].NotTrials})
	}
	b.seal(0)
	require.Len(t, b.index().Trials(), 7, "a shard that runs again has new trials")

	_, err := b.decide(p.RunVerdict.Run)
	require.ErrorContains(t, err, "is a merge, not a shard")
	_, err = b.decide(b.seal(0, func(s *shardtest.Shard) { s.Run.Shard = nil }))
	require.ErrorContains(t, err, "is not a shard")
	_, err = b.decide(b.seal(0, func(s *shardtest.Shard) { s.Run.Shard.Count = 0 }))
	require.ErrorContains(t, err, "which no run can be")
}

func TestAMergeDecidesWhatItsShardsDidNotReach(t *testing.T) {
	t.Parallel()
	sometimes := func(status schema.PropertyStatus) change {
		return func(s *shardtest.Shard) {
			s.Worlds[0].Properties = []schema.Property{{Source: "assertions", Name: "a", Kind: "sometimes", Status: status}}
		}
	}
	b := newBench(t)
	ids := b.all(sometimes(schema.PropertyUnreached))
	p := b.merge(schema.Inconclusive, ids...)
	require.Len(t, p.Reasons, 1)
	b.says(p, schema.AssertionsUnreached, `in 5 worlds, sometimes "a" was never true`)
	b.merge(schema.Pass, ids[0], ids[1], b.seal(2, sometimes(schema.PropertyHeld)))
}

func TestOneWrongShardKeepsAMergeFromPassingAndHidesNoFail(t *testing.T) {
	t.Parallel()
	type shard = shardtest.Shard
	differs, other := schema.MergeMismatch, schema.Sum([]byte("other"))
	for text, tc := range map[string]struct {
		code   schema.Code
		change change
	}{
		"its command is search, not run":     {differs, func(s *shard) { s.Run.Command = "search" }},
		"its profile is easy, not default":   {differs, func(s *shard) { s.Run.Profile = "easy" }},
		"its seed is 8, not 7":               {differs, func(s *shard) { s.Run.Seed = 8 }},
		"its number of shards is 4, not 3":   {differs, func(s *shard) { s.Run.Shard.Count = 4 }},
		"its number of worlds is 6, not 5":   {differs, func(s *shard) { s.Run.Shard.Worlds = 6 }},
		"its lock is " + other.Short():       {differs, func(s *shard) { s.Run.Lock = other }},
		"system digest is " + other.Short():  {differs, func(s *shard) { s.Run.System.Digest = other }},
		"its plan is " + other.Short():       {differs, func(s *shard) { s.Whole.Plan = other }},
		"net.loss":                           {differs, func(s *shard) { s.Whole.Kinds = []string{"net.loss"} }},
		"--unlocked":                         {differs, func(s *shard) { s.Run.Narrowed = []string{"--unlocked"} }},
		`"world-0001" that it should not`:    {differs, func(s *shard) { s.Worlds[0].Name = "world-0001" }},
		`"world-0002" that it should not`:    {differs, func(s *shard) { s.Worlds[1] = s.Worlds[0] }},
		"not those that the shard's verdict": {differs, func(s *shard) { s.Worlds[0].Plan.Duration++ }},
		"not planned from the run's": {differs, func(s *shard) {
			s.Worlds[0].Name, s.Worlds[1].Name = s.Worlds[1].Name, s.Worlds[0].Name
		}},
		"do not add up to the plan": {differs, func(s *shard) {
			s.Worlds[0].Plan.Duration++
			data, _ := schema.Canonical(s.Worlds[0].Plan)
			s.Worlds[0].World = schema.Sum(data)
		}},
		"1/3 is missing, with world-0005": {schema.MergeMissing, func(s *shard) { s.Worlds = s.Worlds[:1] }},
		"): stopped":                      {schema.RunInterrupted, stopped(schema.RunInterrupted)},
	} {
		t.Run(text, func(t *testing.T) {
			t.Parallel()
			b := newBench(t)
			wrong, last := b.seal(1, tc.change), b.seal(2)
			b.says(b.merge(schema.Inconclusive, wrong, b.seal(0), last), tc.code, text)
			b.merge(schema.Fail, wrong, b.seal(0, fails), last)
		})
	}
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	ids := b.all()
	b.says(b.merge(schema.Inconclusive, ids[0], ids[0], ids[2]), schema.MergeMissing,
		"shard 1/3 is missing, with world-0002, world-0005")
	b.says(b.merge(schema.Inconclusive, append(ids, b.seal(1))...), schema.MergeRepeated, "both shard 1/3")
	b.says(b.merge(schema.BudgetExhausted, ids[0], b.seal(1, stopped(schema.RunBudget)), ids[2]), schema.RunBudget,
		"shard 1/3")

	require.NoError(t, os.WriteFile(filepath.Join(b.c.Dir(), ids[1], "world-0002", "history.jsonl.zst"), nil, 0o644))
	p := b.merge(schema.Inconclusive, ids...)
	b.says(p, schema.EvidenceDamaged, "world-0002/history")
	b.says(p, schema.MergeMissing, "shard 1/3")
	_, err := b.decide(ids[1])
	require.ErrorContains(t, err, "is damaged")
	b.merge(schema.Fail, ids[1], b.seal(2, fails))
}

func TestAShardDamagedDuringTheMergeIsNoPass(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	ids := b.all()
	p, err := b.decide(ids...)
	require.NoError(t, err)
	require.Equal(t, schema.Pass, p.Verdict)
	require.NoError(t, os.WriteFile(filepath.Join(b.c.Dir(), ids[1], "world-0002", "result.json"), nil, 0o644))
	_, err = p.Seal(t.Context(), b.c)
	require.NoError(t, err)
	require.Equal(t, schema.Inconclusive, b.index().Runs[3].Verdict)
}

func TestACleanRerunDoesNotUndoAFail(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	ids := b.all()
	b.seal(1, fails, func(s *shardtest.Shard) { s.Run.System.Digest[0]++ })
	b.merge(schema.Pass, ids...)
	failed := b.seal(1, fails)
	b.says(b.merge(schema.Inconclusive, ids...), schema.MergeContradicted, failed)
	b.split(2, 5)
	b.says(b.merge(schema.Inconclusive, b.all()...), schema.MergeContradicted, failed)
	b.merge(schema.Fail, append(ids, failed)...)
	b.merge(schema.Fail, append([]string{failed}, ids...)...)
}

func TestShardsBetweenWhichATagMovedDoNotPass(t *testing.T) {
	t.Parallel()
	pulled := func(name string) change {
		return func(s *shardtest.Shard) {
			digest := schema.Sum([]byte(name))
			s.Run.System.Digest = digest
			s.Run.System.Services = []schema.ServiceDigest{{Name: "db", Source: "db:1", Digest: digest, Pulled: name}}
		}
	}
	b := newBench(t)
	p := b.merge(schema.Inconclusive,
		b.seal(0, pulled("db@old")), b.seal(1, pulled("db@old")), b.seal(2, pulled("db@new")))
	b.says(p, schema.MergeMismatch, "db:1 meant db@new for it, not db@old")
}

func TestAForeignFailIsKeptWithItsOwnSystem(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	buggy := schema.Sum([]byte("buggy"))
	p := b.merge(schema.Fail,
		append(b.all(), b.seal(1, fails, func(s *shardtest.Shard) { s.Run.System.Digest = buggy }))...)
	require.Equal(t, buggy, p.System.Digest)
	require.Len(t, p.Worlds, 2)
}

func TestShardsMustBeWholeAndUnderTheProjectsLock(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	narrowed := b.all(func(s *shardtest.Shard) { s.Run.Narrowed = []string{"--fault replaced the profile's faults"} })
	b.says(b.merge(schema.Inconclusive, narrowed...), schema.RunNarrowed, "--fault")

	ids := b.all()
	b.lock.Reason, b.lock.Programs[lock.OracleName]["plan9/arm"] = "locked for one more platform", schema.Program{}
	b.merge(schema.Pass, ids...)
	b.lock.Config = map[string]any{"nodes": "more"}
	b.says(b.merge(schema.Inconclusive, ids...), schema.MergeMismatch, "the project's is")
	delete(b.lock.Programs[lock.OracleName], lock.Platform)
	b.says(b.merge(schema.Inconclusive, ids...), schema.MergeMismatch, "not locked for")
	b.lock = nil
	b.says(b.merge(schema.Inconclusive, ids...), schema.RunNarrowed, "lock")
}

func TestEmptyShardsAreNeitherNeededNorEnough(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.split(4, 2)
	ids := b.all()
	b.merge(schema.Pass, ids...)
	b.merge(schema.Pass, ids[:2]...)
	require.Zero(t, corpus.Pools(b.index().Runs)[0].NotTrials)
	b.says(b.merge(schema.Inconclusive, ids[2:]...), schema.MergeMissing, "shard 0/4")
}

// kill leaves a shard as its process would that died before sealing, and returns its attempt.
func (b *bench) kill(index int, changes ...change) corpus.Attempt {
	elsewhere := *b
	elsewhere.c = corpus.Open(b.t.TempDir())
	dir := filepath.Join(b.c.Dir(), ".live", "0123456789abcdef")
	require.NoError(b.t, os.CopyFS(dir, os.DirFS(filepath.Join(elsewhere.c.Dir(), elsewhere.seal(index, changes...)))))
	require.NoError(b.t, os.Remove(filepath.Join(dir, schema.VerdictFile)))
	require.NoError(b.t, os.Remove(filepath.Join(dir, schema.ManifestFile)))
	attempts, err := b.c.Attempts()
	require.NoError(b.t, err)
	return attempts[0]
}

func (b *bench) clean(a corpus.Attempt) string {
	o, err := b.c.Own(b.t.Context(), func(string) {})
	require.NoError(b.t, err)
	defer o.Release()
	id, err := o.SealAbandoned(a)
	require.NoError(b.t, err)
	return id
}

func TestACleanRerunDoesNotUndoAFailThatWasNeverSealed(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	ids, killed := b.all(), b.kill(1, fails)
	b.says(b.merge(schema.Inconclusive, ids...), schema.MergeContradicted, ".live/"+killed.Name)
	require.Len(t, b.merge(schema.Fail, ids[0], b.clean(killed), ids[2]).Worlds, 5)
}

func TestMergingAgainDoesNotUndoAFailWhoseEvidenceWasLost(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	ids := b.all()
	b.problems = []schema.Reason{schema.MergeContradicted.Reason("its pod was lost")}
	lost := b.merge(schema.Inconclusive, ids...).RunVerdict.Run
	b.problems = nil
	b.says(b.merge(schema.Inconclusive, ids...), schema.MergeContradicted, lost)
}

func TestAKilledShardSaysSoAndPushesNoOtherOut(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.split(2, 4)
	p := b.merge(schema.Inconclusive, b.clean(b.kill(0)), b.seal(1))
	require.Len(t, p.Worlds, 4)
	require.Len(t, p.Reasons, 1)
	b.says(p, schema.RunAbandoned, "shard 0/2")
}

func TestAnInterruptionExplainsTheShardsThatNeverBegan(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.problems = []schema.Reason{schema.RunInterrupted.Reason("^C")}
	require.Equal(t, b.problems, b.merge(schema.Inconclusive, b.seal(0)).Reasons)
}

func TestAMergeKeepsWhatEachShardsHostLacked(t *testing.T) {
	b := newBench(t)
	lacking := func(notes ...string) change { return func(s *shardtest.Shard) { s.Run.System.Notes = notes } }
	m := b.merge(schema.Pass, b.seal(0), b.seal(1, lacking("a")), b.seal(2, lacking("b", "a")))
	require.Equal(t, []string{"a", "b"}, m.System.Notes)
}
