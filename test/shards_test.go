package test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/schema"
)

const shortWorlds = "duration: 1s, workload: {rate: 300}, faults: ['net.partition(minority)@200ms..700ms']"

// plannedDigests returns the digest of each world that a command would run on one machine.
func (p *project) plannedDigests(args ...string) map[string]schema.Digest {
	p.t.Helper()
	var plan struct{ Worlds []schema.Outcome }
	require.NoError(p.t, json.Unmarshal([]byte(p.thesis(0, append(args, "--dry-run", "--json")...).stdout.String()), &plan))
	digests := map[string]schema.Digest{}
	for _, w := range plan.Worlds {
		digests[w.Name] = w.World
	}
	return digests
}

// storedDigests returns the digest of each world.thesis of a run.
func (p *project) storedDigests(v schema.RunVerdict) map[string]schema.Digest {
	p.t.Helper()
	digests := map[string]schema.Digest{}
	for _, w := range v.Worlds {
		digests[w.Name] = schema.Sum([]byte(p.read(".prothesis/runs/" + v.Run + "/" + w.Name + "/" + schema.WorldFile)))
	}
	return digests
}

func TestShardsFromSeveralMachinesMergeIntoTheRunOfOne(t *testing.T) {
	t.Parallel()
	const profile = "worlds: 2, " + shortWorlds
	gate := withProfile(t, profile)
	var archives []string
	for i := range 3 {
		machine := withProfile(t, profile)
		v := machine.run(2, "--seed", "7", "--shard", fmt.Sprint(i, "/3"))
		require.Equal(t, []schema.Code{schema.RunShard}, codes(v))
		machine.thesis(0, "diagnose")
		archives = append(archives, gate.path(fmt.Sprint(i, ".tar.zst")))
		machine.thesis(0, "runs", "export", "-o", archives[i])
	}
	require.Contains(t, gate.thesis(0, "merge", "--dry-run", archives[1]).stdout.String(), "shard 0/3 is missing, with world-0001")
	require.NoDirExists(t, gate.path(".prothesis/runs"))

	merged := gate.thesis(0, append([]string{"merge", "--json", "--junit", "junit.xml"}, archives...)...).verdict()
	require.Len(t, merged.Worlds, 2)
	require.Contains(t, gate.read("junit.xml"), "world-0002")
	alone := withProfile(t, profile)
	require.Equal(t, alone.storedDigests(alone.run(0, "--seed", "7")), gate.storedDigests(merged))
	gate.thesis(0, "diagnose")
	gate.thesis(0, "runs", "export", "-o", alone.path("merged.tar.zst"))
	gate.thesis(0, "prune", "--keep", "1")
	gate.thesis(0, "sweep")
	gate.thesis(0, "runs", "verify", "--rejudge", merged.Run)
	gate.thesis(0, "replay", "--dry-run", merged.Run+"/world-0002")
	gate.thesis(5, "merge", merged.Run)
	require.Contains(t, gate.thesis(0, "runs", "stats").stdout.String(), "in all: 2 trials in 1 pool; not trials: 0")
	alone.thesis(0, "runs", "import", "merged.tar.zst")
	require.Contains(t, alone.thesis(0, "runs", "stats").stdout.String(), "in all: 4 trials in 1 pool")

	gate.write("cut.tar.zst", gate.read("1.tar.zst")[:2000])
	require.Equal(t, []schema.Code{schema.EvidenceDamaged, schema.MergeMissing}, codes(gate.thesis(2, "merge", "--json", archives[0], "cut.tar.zst").verdict()))
	gate.edit("thesis.yaml", "worlds: 2", "worlds: 3")
	gate.thesis(4, append([]string{"merge"}, archives...)...)
	gate.lock()
	require.Equal(t, []schema.Code{schema.MergeMismatch}, codes(gate.thesis(2, append([]string{"merge", "--json"}, archives...)...).verdict()))
}

func TestAShardAloneCanFailAndSoDoesItsMerge(t *testing.T) {
	t.Parallel()
	p := fixture(t).with("KV_BUG=stale-lease")
	shard := p.run(1, "--profile", "stale-lease", "--seed", "7", "--shard", "1/2")
	c := p.thesis(1, "merge", "--json", shard.Run, "absent.tar.zst")
	require.Contains(t, c.stderr.String(), "shard 0/2 is missing", "a FAIL does not hide what else is wrong")
	merged := c.verdict()
	require.Equal(t, shard.Worlds, merged.Worlds)
	require.Equal(t, "world-0002", merged.Worlds[0].Name)
}

func TestAShardedSearchDrawsTheWorldsOfOneMachine(t *testing.T) {
	t.Parallel()
	p := withProfile(t, shortWorlds)
	p.write("thesis.yaml", p.read("thesis.yaml")+"search: {worlds: 2, per_world: 1, kinds: [net.duplicate]}\n")
	p.lock()
	search := []string{"search", "--seed", "7", "--strategy", "random", "--json"}
	first, second := p.thesis(2, append(search, "--shard", "0/2")...).verdict(), p.thesis(2, append(search, "--shard", "1/2")...).verdict()
	merged := p.thesis(0, "merge", "--json", first.Run, second.Run)
	require.Equal(t, p.plannedDigests(search...), p.storedDigests(merged.verdict()))
	require.Contains(t, merged.stdout.String(), `"strategy": "random"`)

	guided := p.thesis(2, "search", "--seed", "7", "--shard", "1/2", "--json").verdict()
	require.True(t, guided.Whole.Adaptive)
	require.Contains(t, p.thesis(2, "merge", first.Run, guided.Run).stdout.String(), "its search is guided")
}

func TestAShardIsRefusedUnlessItNamesOnePartOfOneRun(t *testing.T) {
	t.Parallel()
	p := fixture(t)
	for _, shard := range []string{"4/4", "-1/4", "0/0", "1", "a/b", "0/10001", "1/2/3", ""} {
		p.thesis(5, "run", "--seed", "1", "--shard", shard)
	}
	require.Contains(t, p.thesis(5, "search", "--shard", "0/2").stderr.String(), "--shard needs --seed")
	whole, part := p.plannedDigests("run", "--seed", "1"), p.plannedDigests("run", "--seed", "1", "--shard", "0/2")
	delete(whole, "world-0002")
	require.Equal(t, whole, part)
}
