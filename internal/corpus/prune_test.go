package corpus

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/schema"
)

func taken(plan *Plan) (ids []string) {
	for _, run := range plan.Take {
		ids = append(ids, run.ID)
	}
	return ids
}

func guards(plan *Plan) map[string]Guard {
	all := map[string]Guard{}
	for _, kept := range plan.Kept {
		all[kept.ID] = kept.Guard
	}
	return all
}

func runGit(t *testing.T, dir string, args ...string) {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), testenv.NeedProgram(t, "git"),
		append([]string{"-C", dir}, args...)...).CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func TestPolicies(t *testing.T) {
	c := Open(t.TempDir())
	const days = 24 * time.Hour
	// The newest is sealed first, as after an import: age is by start.
	a1 := seal(t, c, sample{worlds: "P", profile: "a", age: 1 * days})
	a9 := seal(t, c, sample{worlds: "P", profile: "a", age: 9 * days})
	b8 := seal(t, c, sample{worlds: "P", profile: "b", age: 8 * days})
	a5 := seal(t, c, sample{worlds: "P", profile: "a", age: 5 * days})
	total, err := sizeOf(c.Dir(), func(rel string) bool { return rel[0] == 'r' })
	require.NoError(t, err)
	for name, tc := range map[string]struct {
		policy Policy
		want   []string
	}{
		"keep none":        {Policy{Keep: new(0)}, []string{a9, b8, a5, a1}},
		"keep per profile": {Policy{Keep: new(1)}, []string{a9, a5}},
		"age":              {Policy{OlderThan: new(7 * day)}, []string{a9, b8}},
		"age and keep":     {Policy{OlderThan: new(7 * day), Keep: new(1)}, []string{a9}},
		"fits":             {Policy{MaxSize: &total}, nil},
		"a byte over":      {Policy{MaxSize: new(total - 1)}, []string{a9}},
		"size and keep":    {Policy{MaxSize: new(total * 6 / 10), Keep: new(1)}, []string{a9, a5}},
		"age or size":      {Policy{MaxSize: &total, OlderThan: new(2 * day)}, []string{a9, b8, a5}},
		"default":          {Policy{}.Or(Policy{}), nil},
	} {
		plan, err := c.PlanPrune(t.Context(), tc.policy, time.Now(), soundTrials)
		require.NoError(t, err)
		require.Equal(t, tc.want, taken(plan), name)
	}
}

func TestEachGuardKeepsItsRunAndNoOther(t *testing.T) {
	repo := t.TempDir()
	c := Open(filepath.Join(repo, "service"))
	pass := func() string { return seal(t, c, sample{worlds: "P"}) }
	pinned, cited, short, staged, untracked := pass(), pass(), pass(), pass(), pass()
	unknown := seal(t, c, sample{worlds: "PI"})
	older, witness := seal(t, c, sample{worlds: "F", class: "stale"}), seal(t, c, sample{worlds: "PF", class: "stale"})
	broken, other := seal(t, c, sample{worlds: "F", class: "stale"}), seal(t, c, sample{worlds: "F", class: "lost"})
	damaged := pass()
	for _, id := range []string{broken, damaged} {
		put(t, c.path(id, "world-0001", "history.jsonl.zst"), "rot")
	}
	live, v, err := sample{worlds: "P"}.write(c)
	require.NoError(t, err)
	require.NoError(t, own(c, func(o *Owner) error { _, _, err := o.Pin(pinned, ""); return err }))
	runGit(t, repo, "init", "-q")
	runGit(t, repo, "config", "grep.lineNumber", "true")
	put(t, filepath.Join(repo, "docs", "naïve bug.md"), "\x00see "+cited+"/world-0001, and "+short[:18]+".\r\n")
	put(t, filepath.Join(repo, "staged.md"), staged)
	runGit(t, repo, "add", ".")
	put(t, filepath.Join(repo, "staged.md"), "")
	put(t, filepath.Join(repo, "untracked.md"), untracked)

	plan := mustPrune(t, c, Policy{Keep: new(0)})
	require.Equal(t, []string{untracked, older}, taken(plan))
	require.Equal(t, map[string]Guard{
		pinned: Pinned, cited: Cited, short: Cited, staged: Cited, unknown: Unattributed,
		witness: LastWitness, broken: LastWitness, other: LastWitness, damaged: Damaged,
	}, guards(plan))
	require.Contains(t, plan.Kept, Kept{cited, Cited, "../docs/naïve bug.md"})
	require.NoError(t, sweep(c))
	require.NoError(t, clean(c))
	id, _, err := live.Seal(v)
	require.NoError(t, err)
	requireWhole(t, c, id)

	// The tracked pins file is not a citation.
	require.NoError(t, own(c, func(o *Owner) error { _, _, err := o.Unpin(pinned); return err }))
	require.Equal(t, []string{pinned, id}, taken(mustPrune(t, c, Policy{Keep: new(0)})))
}

func TestAGuardThatCannotLookStopsThePrune(t *testing.T) {
	c := Open(t.TempDir())
	id := seal(t, c, sample{worlds: "P"})
	put(t, filepath.Join(c.project, PinsFile), "# kept\n<<<<<<< HEAD\n")
	_, err := prune(c, Policy{Keep: new(0)})
	requireCode(t, schema.ConfigInvalid, err, "pins:2")

	put(t, filepath.Join(c.project, PinsFile), "")
	runGit(t, c.project, "init", "-q")
	put(t, filepath.Join(c.project, ".git", "index"), "not an index")
	_, err = prune(c, Policy{Keep: new(0)})
	requireCode(t, schema.HostError, err, "git grep")
	t.Setenv("PATH", "")
	requireCode(t, schema.HostError, sweep(c), "not found")
	requireWhole(t, c, id)
}

func TestPinsAsPeopleSaveThem(t *testing.T) {
	c := Open(t.TempDir())
	const elsewhere = "r_2026_01_02_0123456789ab"
	id := seal(t, c, sample{worlds: "P"})
	put(t, filepath.Join(c.project, PinsFile), "\ufeff# ours\r\n\r\n  "+elsewhere+" # theirs")
	require.NoError(t, own(c, func(o *Owner) error {
		for _, want := range []bool{true, false} {
			_, changed, err := o.Pin(Latest, "two\nlines")
			require.NoError(t, err)
			require.Equal(t, want, changed)
		}
		_, _, err := o.Unpin(elsewhere)
		return err
	}))
	require.Equal(t, "# ours\n\n"+id+"  # two lines\n", string(read(t, c.project, PinsFile)))
}

func TestSlimKeepsTheDigestAndRestoreUndoesIt(t *testing.T) {
	c := Open(t.TempDir())
	id := seal(t, c, sample{worlds: "P"})
	manifest := read(t, c.path(id, schema.ManifestFile))
	slim := Policy{Keep: new(0), Slim: true}
	require.Equal(t, []string{id}, taken(mustPrune(t, c, slim)))
	require.Empty(t, taken(mustPrune(t, c, slim)))
	b, damage := c.Examine(entry(t, c, id), Thorough)
	require.Empty(t, damage)
	require.NoFileExists(t, c.path(id, "world-0001", "logs", "n1.log.zst"))
	_, err := b.ReadFile("world-0001/history.jsonl")
	requireCode(t, schema.EvidenceRemoved, err)

	require.NoError(t, restore(c, id))
	requireWhole(t, c, id)
	require.Equal(t, manifest, read(t, c.path(id, schema.ManifestFile)))
	require.Empty(t, names(t, c.path(trashDir)))

	mustPrune(t, c, slim)
	put(t, c.path(trashDir, id+slimSuffix, "world-0001", "history.jsonl.zst"), "rot")
	requireCode(t, schema.EvidenceRemoved, restore(c, id))
	require.NoError(t, sweep(c))
	requireCode(t, schema.EvidenceRemoved, restore(c, id))
	_, damage = c.Examine(entry(t, c, id), Thorough)
	require.Empty(t, damage)
}

func TestSweepFollowsNoLink(t *testing.T) {
	c, outside := Open(t.TempDir()), t.TempDir()
	put(t, filepath.Join(outside, "precious"), "x")
	gone, stays := seal(t, c, sample{worlds: "P"}), seal(t, c, sample{worlds: "P"})
	mustPrune(t, c, Policy{Keep: new(1)})
	for link, target := range map[string]string{
		"out": outside, "r_2020_01_01_0123456789ab": c.path(stays), "x.sweeping": "../" + stays,
		gone + "/world-0001/out": outside,
	} {
		require.NoError(t, os.Symlink(target, c.path(trashDir, link)))
	}
	require.NoError(t, sweep(c))
	require.Empty(t, names(t, c.path(trashDir)))

	require.NoError(t, os.Remove(c.path(trashDir)))
	require.NoError(t, os.Symlink(outside, c.path(trashDir)))
	requireCode(t, schema.EvidenceDamaged, sweep(c), "is a link")
	require.FileExists(t, filepath.Join(outside, "precious"))
	require.NoError(t, os.Remove(c.path(trashDir)))
	requireWhole(t, c, stays)
}

func TestSweepSparesWhatWasPinnedSinceAndForgetsWhatWasDeleted(t *testing.T) {
	c := Open(t.TempDir())
	pinned, deleted := seal(t, c, sample{worlds: "P"}), seal(t, c, sample{worlds: "P"})
	mustPrune(t, c, Policy{Keep: new(1)})
	put(t, filepath.Join(c.project, PinsFile), pinned)
	require.NoError(t, os.RemoveAll(c.path(deleted)))
	require.Equal(t, Lost, entry(t, c, deleted).Place)
	require.NoError(t, sweep(c))
	require.Equal(t, Swept, entry(t, c, deleted).Place)
	require.NoError(t, restore(c, pinned))
	requireWhole(t, c, pinned)
}

func TestReadersAndAnOwnerWaitForEachOtherButRunsDoNot(t *testing.T) {
	c := Open(t.TempDir())
	seal(t, c, sample{worlds: "P"})
	blocked := func(try func(context.Context, func(string)) error) bool {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		return try(ctx, func(string) { cancel() }) != nil
	}
	share := func(ctx context.Context, waiting func(string)) error {
		release, err := c.Share(ctx, waiting)
		if err == nil {
			release()
		}
		return err
	}
	owning := func(ctx context.Context, waiting func(string)) error {
		o, err := c.Own(ctx, waiting)
		if err == nil {
			o.Release()
		}
		return err
	}
	release, err := c.Share(t.Context(), nil)
	require.NoError(t, err)
	require.False(t, blocked(share))
	require.True(t, blocked(owning))
	release()
	require.NoError(t, own(c, func(*Owner) error {
		require.True(t, blocked(share))
		require.True(t, blocked(owning))
		return runOne(c)
	}))
	require.False(t, blocked(owning))
}

func TestUnits(t *testing.T) {
	for text, want := range map[string]Size{"0": 0, "12": 12, "500MB": 5e8, "1.5 GiB": 3 << 29, "2g": 2e9, "10kB": 1e4,
		"1e3": 1e3} {
		got, err := ParseSize(text)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	for text, want := range map[string]Age{"30d": 30 * day, "2w": 14 * day, "36h": day * 3 / 2, "0s": 0} {
		got, err := ParseAge(text)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	for _, text := range []string{"", "-1GB", "1,5GB", "GB", "9999999TB", "1XB"} {
		_, err := ParseSize(text)
		require.Error(t, err, text)
	}
	for _, text := range []string{"", "30", "-1h", "1y", "999999999d"} {
		_, err := ParseAge(text)
		require.Error(t, err, text)
	}
}

func TestAHuntDoesNotCrowdOutAProfilesPasses(t *testing.T) {
	c := Open(t.TempDir())
	pass := func(command string) string { return seal(t, c, sample{worlds: "P", profile: "a", command: command}) }
	_, older, _, _ := pass("run"), pass("regress"), pass("regress"), pass("search")
	plan, err := c.PlanPrune(t.Context(), Policy{Keep: new(1)}, time.Now(), soundTrials)
	require.NoError(t, err)
	require.Equal(t, []string{older}, taken(plan))
}

func TestSweepSparesARunThatHasBecomeTheLastWitness(t *testing.T) {
	c := Open(t.TempDir())
	fail := func(class string) string { return seal(t, c, sample{worlds: "F", class: class}) }
	oldest, older, rotten, needless, _ := fail("stale"), fail("stale"), fail("stale"), fail("lost"), fail("lost")
	require.NoError(t, own(c, func(o *Owner) error {
		plan, err := o.PlanPrune(t.Context(), Policy{Keep: new(0)}, time.Now(), soundTrials)
		require.NoError(t, err)
		require.Equal(t, []string{oldest, older, needless}, taken(plan))
		return o.Prune(t.Context(), plan)
	}))
	put(t, c.path(rotten, "world-0001", "history.jsonl.zst"), "rot")
	plan, err := c.PlanSweep(t.Context())
	require.NoError(t, err)
	require.Equal(t, []Kept{{older, LastWitness, "linearizable-kv/stale"}}, plan.Kept)
	require.Len(t, plan.Delete, 2)
}

func TestSweepSparesTheHistoryOfTheLastWitness(t *testing.T) {
	c := Open(t.TempDir())
	slimmed, newest := seal(t, c, sample{worlds: "F", class: "stale"}), seal(t, c, sample{worlds: "F", class: "stale"})
	require.NoError(t, own(c, func(o *Owner) error {
		plan, err := o.PlanPrune(t.Context(), Policy{Keep: new(0), Slim: true}, time.Now(), soundTrials)
		require.NoError(t, err)
		return o.Prune(t.Context(), plan)
	}))
	plan, err := c.PlanSweep(t.Context())
	require.NoError(t, err)
	require.Len(t, plan.Delete, 1)
	require.NoError(t, os.RemoveAll(c.path(newest)))
	plan, err = c.PlanSweep(t.Context())
	require.NoError(t, err)
	require.Equal(t, []Kept{{slimmed, LastWitness, "linearizable-kv/stale"}}, plan.Kept)
	require.Empty(t, plan.Delete)
}
