package test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/schema"
)

// quick is a profile whose one world takes about a second.
const quick = "worlds: 1, duration: 500ms, faults: [proc.pause(n2)@100ms..300ms]"

// asEachUser runs a test as whoever runs the tests, and as an ordinary user.
func asEachUser(t *testing.T, test func(t *testing.T, as func(*project) *project)) {
	t.Parallel()
	for name, as := range map[string]func(*project) *project{
		"own user":      func(p *project) *project { return p },
		"ordinary user": (*project).asOrdinaryUser,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, as)
		})
	}
}

func (p *project) result(run, world string) schema.Result {
	p.t.Helper()
	r, err := p.bundle(run).Result(world)
	require.NoError(p.t, err)
	return r
}

func TestTheCorrectFixtureEarnsItsPass(t *testing.T) {
	asEachUser(t, func(t *testing.T, as func(*project) *project) {
		const inherited = "an-inherited-value"
		p := as(fixture(t)).with("SOMETHING=" + inherited)
		p.edit("compose.yaml", "KV_BUG: ${KV_BUG:-}", "KV_BUG: ${KV_BUG:-}\n      SOMETHING: ${SOMETHING}")
		v := p.run(0, "--parallel", "3")
		require.Len(t, v.Worlds, 3)

		r := p.result(v.Run, "world-0002")
		figures := map[string]map[string]int64{}
		for _, check := range r.Checks {
			assert.True(t, check.Met, check.Name)
			figures[check.Name] = check.Figures
		}
		for check, figure := range map[string]string{
			"ready": "nodes_found_empty", "stream": "records", "fault-1": "frames_dropped", "window-1": "writes_ok",
			"operations": "cas", "recovered": "time", "final-reads": "keys_covered", "oracle-linearizable-kv": "checked",
			"oracle-no-crash": "checked", "oracle-no-panic-log": "checked", "oracle-recovers": "checked",
			"certificate": "operations", "control": "witness_operations",
		} {
			assert.Positive(t, figures[check][figure], "%s %s", check, figure)
		}
		assert.GreaterOrEqual(t, r.Faults[0].End-r.Faults[0].Start, int64(2e9), "a window is a minimum")

		b := p.bundle(v.Run)
		for _, f := range b.Manifest.Files {
			data, err := b.ReadFile(strings.TrimSuffix(f.Path, ".zst"))
			require.NoError(t, err)
			assert.NotContains(t, string(data), inherited, f.Path)
			assert.NotContains(t, string(data), p.dir, f.Path)
		}
	})
}

func TestPlantedBugsFailAndAreExplained(t *testing.T) {
	asEachUser(t, func(t *testing.T, as func(*project) *project) {
		p := as(fixture(t))
		out := p.with("KV_BUG=stale-lease").thesis(1, "run", "--worlds", "1").stdout.String()
		assert.Regexp(t, `FAIL, by linearizable-kv \(stale-read\)`, out)
		assert.Regexp(t, `#\d+ +\d+ +n\d +read k\d+ → \w+ +ok +\S+ +net.partition\(n\d\)`, out)
		assert.Regexp(t, `evidence: .prothesis/runs/r_\d{4}_\d\d_\d\d_[0-9a-f]{12}\n`, out)
		p.with("KV_BUG=early-ack").run(1, "--profile", "early-ack", "--parallel", "3")
	})
}

func TestRealEtcd(t *testing.T) {
	asEachUser(t, func(t *testing.T, as func(*project) *project) {
		testenv.NeedNamespaces(t)
		testenv.NeedProgram(t, "etcd")
		p := as(example(t, "etcd"))
		p.run(0)
		v := p.run(1, "--profile", "serializable", "--worlds", "1")
		assert.Equal(t, "linearizable-kv/stale-read", v.Worlds[0].Violations[0].String())
	})
}

func TestANarrowedRunCanFailButNotPass(t *testing.T) {
	t.Parallel()
	p := withProfile(t, "worlds: 2, duration: 300ms, faults: []")
	for _, flags := range [][]string{{"--worlds", "1"}, {"--unlocked"}, {"--fault", "proc.kill(n1)@0s..100ms"}} {
		v := p.run(2, append(flags, "--parallel", "2")...)
		assert.Equal(t, []schema.Code{schema.RunNarrowed}, codes(v))
		assert.Equal(t, schema.Pass, v.Worlds[0].Verdict)
	}
	require.NoError(t, os.Remove(p.path(".prothesis/lock")))
	p.with("KV_BUG=stale-lease").run(1, "--unlocked", "--worlds", "1", "--fault", "net.partition(role:leader)@200ms..1500ms")
}

func TestTheBudgetEndsAWorldMidway(t *testing.T) {
	asEachUser(t, func(t *testing.T, as func(*project) *project) {
		p := as(fixture(t))
		v := p.run(3, "--budget", "1s")
		require.Len(t, v.Worlds, 1)
		assert.Equal(t, schema.BudgetExhausted, v.Worlds[0].Verdict)
		assert.Equal(t, schema.BudgetExhausted, p.bundle("latest").Verdict.Verdict)
	})
}

func TestAClientOnAWrongPortProvesNothing(t *testing.T) {
	asEachUser(t, func(t *testing.T, as func(*project) *project) {
		p := as(withProfile(t, "client: {port: 8081}, timeouts: {boot: 3s}, faults: []"))
		v := p.run(2)
		require.Len(t, v.Worlds, 1, "more worlds would show nothing")
		why := v.Worlds[0].Reasons[0]
		assert.Equal(t, schema.WorldNotReady, why.Code)
		assert.Contains(t, why.Message, "connection refused")
		assert.NotEmpty(t, why.LogTail)
	})
}

func TestANodeThatCannotBootShowsItsLog(t *testing.T) {
	t.Parallel()
	out := withProfile(t, quick).with("KV_BUG=no-such-bug").thesis(2, "run").stdout.String()
	assert.Regexp(t, `world.not_ready: n\d exited with status \d+ during boot\n +the log of n\d ends:\n(.*\n)*? +\| .*no-such-bug`, out)
}

func TestEveryTargetAndKindOnTheCorrectFixture(t *testing.T) {
	t.Parallel()
	p := withProfile(t, `worlds: 1, faults: [
    proc.kill(role:leader)@0s..200ms, proc.pause(role:follower)@300ms..500ms, proc.kill(all)@600ms..700ms,
    net.partition(n1<->n2)@800ms..1s, net.partition(n3->n1)@900ms..1100ms, net.partition(minority)@1200ms..1400ms,
    proc.pause(majority)@1500ms..1600ms, net.partition(any(1), direction=out)@1700ms..1800ms, net.partition(all)@1900ms..2s],
    duration: 2s`)
	r := p.result(p.run(0).Run, "world-0001")
	var sizes []int
	for _, f := range r.Faults {
		sizes = append(sizes, len(f.Services))
	}
	assert.Equal(t, []int{1, 1, 3, 2, 2, 1, 2, 1, 3}, sizes)
}

func TestAWindowIsHeldForItsFloor(t *testing.T) {
	t.Parallel()
	// No new leader is elected in a millisecond.
	p := withProfile(t, "worlds: 1, duration: 100ms, faults: [proc.kill(role:leader)@10ms..11ms]")
	r := p.result(p.run(0).Run, "world-0001")
	assert.Greater(t, r.Faults[0].End-r.Faults[0].Start, int64(20e6))
	assert.Greater(t, r.Load, r.Faults[0].End)
}

func TestWhatCannotBeShownIsInconclusive(t *testing.T) {
	t.Parallel()
	for code, settings := range map[schema.Code]string{
		schema.FloorWindow:   "require: {window_writes: 1000000}, faults: [proc.pause(n1)@0s..10ms]",
		schema.FloorOps:      "client: {cas: {path: /nowhere/$key}}, faults: []",
		schema.FaultNoTarget: "client: {role: {leader: {status: 200}}}, faults: [proc.kill(role:leader)@0s..10ms]",
		schema.WorldNotFresh: `client: {read: {path: "/status?$key", value: "[role].#"}}, faults: []`,
	} {
		t.Run(string(code), func(t *testing.T) {
			t.Parallel()
			v := withProfile(t, "worlds: 1, duration: 200ms, timeouts: {window: 1s}, "+settings).run(2)
			assert.Equal(t, code, codes(v)[0], v.Worlds[0].Reasons)
		})
	}
}

func TestTheSameSeedGivesTheSameWorldFile(t *testing.T) {
	t.Parallel()
	p := withProfile(t, "worlds: 1, duration: 300ms, faults: [proc.kill(any(1))@0s..100ms]")
	var planned struct {
		Worlds []struct{ World schema.Digest }
	}
	require.NoError(t, json.Unmarshal([]byte(p.thesis(0, "run", "--seed", "7", "--dry-run", "--json").stdout.String()), &planned))
	assert.NoDirExists(t, p.path(".prothesis/runs"))

	// Both at once, which must not disturb either.
	first, second := p.start("run", "--seed", "7", "--json"), p.start("run", "--seed", "7", "--json")
	a, b := first.exits(0).verdict(), second.exits(0).verdict()
	assert.NotEqual(t, a.Run, b.Run)
	for _, run := range []string{a.Run, b.Run} {
		stored := p.read(filepath.Join(".prothesis/runs", run, "world-0001", schema.WorldFile))
		assert.Equal(t, planned.Worlds[0].World, schema.Sum([]byte(stored)))
	}
	assert.Equal(t, 2, strings.Count(p.read(".prothesis/runs/journal.jsonl"), `"sealed"`))
}

// The race detector ends a racing runner or agent with an error, so a PASS shows that there was none.
func TestRaceSmoke(t *testing.T) {
	t.Parallel()
	p := withProfile(t, `worlds: 2, duration: 1s, faults: [
    net.partition(role:leader)@0s..300ms, proc.kill(n1)@400ms..600ms, proc.pause(n2)@500ms..700ms]`)
	p.run(0, "--parallel", "2")
}

func TestRaceSmokeOfAScenario(t *testing.T) {
	t.Parallel()
	withProfile(t, "worlds: 1, duration: 1s, workload: {rate: 300}, scenario: ./failover.js").run(0)
}
