package embedded

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

// With nothing written before it, a kill could not show that a store keeps nothing.
func TestTheFirstFaultWaitsForSomethingToLose(t *testing.T) {
	t.Parallel()
	p := harness.WithProfile(t, "worlds: 1, duration: 200ms, faults: [proc.kill(all)@0s..100ms]")
	v := p.Run(0)
	lines, err := p.Bundle(v.Run).ReadFile("world-0001/" + schema.HistoryFile)
	require.NoError(t, err)
	history, err := oracle.ReadLines[oracle.Record](bytes.NewReader(lines))
	require.NoError(t, err)
	before := history[:p.Result(v.Run, "world-0001").Faults[0].From]
	assert.True(t,
		slices.ContainsFunc(before, func(r oracle.Record) bool { return r.Type == oracle.Ok && r.F == "write" }))
}

func TestTheCorrectFixtureEarnsItsPass(t *testing.T) {
	harness.AsEachUser(t, func(t *testing.T, as func(*harness.Project) *harness.Project) {
		const inherited = "an-inherited-value"
		p := as(harness.Fixture(t)).With("SOMETHING=" + inherited)
		p.Edit("compose.yaml", "KV_BUG: ${KV_BUG:-}", "KV_BUG: ${KV_BUG:-}\n      SOMETHING: ${SOMETHING}")
		v := p.Run(0, "--parallel", "3")
		require.Len(t, v.Worlds, 3)

		r := p.Result(v.Run, "world-0002")
		figures := map[string]map[string]int64{}
		for _, check := range r.Checks {
			assert.True(t, check.Met, check.Name)
			figures[check.Name] = check.Figures
		}
		for check, figure := range map[string]string{
			"ready": "nodes_found_empty", "stream": "records", "fault-1": "frames_dropped", "window-1": "writes_ok",
			"operations": "cas", "recovered": "time", "final-reads": "keys_covered",
			"oracle-linearizable-kv": "checked",
			"oracle-no-crash":        "checked", "oracle-no-panic-log": "checked", "oracle-recovers": "checked",
			"certificate": "operations", "control": "witness_operations",
		} {
			assert.Positive(t, figures[check][figure], "%s %s", check, figure)
		}
		assert.GreaterOrEqual(t, r.Faults[0].End-r.Faults[0].Start, int64(2e9), "a window is a minimum")

		b := p.Bundle(v.Run)
		for _, f := range b.Manifest.Files {
			data, err := b.ReadFile(strings.TrimSuffix(f.Path, ".zst"))
			require.NoError(t, err)
			assert.NotContains(t, string(data), inherited, f.Path)
			assert.NotContains(t, string(data), p.Dir, f.Path)
		}
	})
}

func TestPlantedBugsFailAndAreExplained(t *testing.T) {
	harness.AsEachUser(t, func(t *testing.T, as func(*harness.Project) *harness.Project) {
		p := as(harness.Fixture(t))
		out := p.With("KV_BUG=stale-lease").Thesis(1, "run", "--worlds", "1").Out.String()
		assert.Regexp(t, `FAIL, by linearizable-kv \(stale-read\)`, out)
		assert.Regexp(t, `#\d+ +\d+ +n\d +read k\d+ → \w+ +ok +\S+ +net.partition\(n\d\)`, out)
		assert.Regexp(t, `evidence: .prothesis/runs/r_\d{4}_\d\d_\d\d_[0-9a-f]{12}\n`, out)
		p.With("KV_BUG=early-ack").Run(1, "--profile", "early-ack", "--parallel", "3")
	})
}

// CI runs the same commands as an ordinary user, from the README.
func TestRealEtcd(t *testing.T) {
	t.Parallel()
	testenv.NeedWorlds(t)
	testenv.NeedProgram(t, "etcd")
	p := harness.Example(t, "etcd")
	p.Run(0)
	v := p.Run(1, "--profile", "serializable", "--worlds", "1")
	assert.Equal(t, "linearizable-kv/stale-read", v.Worlds[0].Violations[0].String())
}

func TestANarrowedRunCanFailButNotPass(t *testing.T) {
	t.Parallel()
	p := harness.WithProfile(t, "worlds: 2, duration: 300ms, faults: []")
	for _, flags := range [][]string{{"--worlds", "1"}, {"--unlocked"}, {"--fault", "proc.kill(n1)@0s..100ms"}} {
		v := p.Run(2, append(flags, "--parallel", "2")...)
		assert.Equal(t, []schema.Code{schema.RunNarrowed}, harness.Codes(v))
		assert.Equal(t, schema.Pass, v.Worlds[0].Verdict)
	}
	require.NoError(t, os.Remove(p.Path(".prothesis/lock")))
	p.With("KV_BUG=stale-lease").Run(1, "--unlocked", "--worlds", "1", "--fault",
		"net.partition(role:leader)@200ms..1500ms")
}

func TestTheBudgetEndsAWorldMidway(t *testing.T) {
	harness.AsEachUser(t, func(t *testing.T, as func(*harness.Project) *harness.Project) {
		p := as(harness.Fixture(t))
		v := p.Run(3, "--budget", "1s")
		require.Len(t, v.Worlds, 1)
		assert.Equal(t, schema.BudgetExhausted, v.Worlds[0].Verdict)
		assert.Equal(t, schema.BudgetExhausted, p.Bundle("latest").Verdict.Verdict)
	})
}

func TestAClientOnAWrongPortProvesNothing(t *testing.T) {
	harness.AsEachUser(t, func(t *testing.T, as func(*harness.Project) *harness.Project) {
		p := as(harness.WithProfile(t, "client: {port: 8081}, timeouts: {boot: 3s}, faults: []"))
		v := p.Run(2)
		require.Len(t, v.Worlds, 1, "more worlds would show nothing")
		why := v.Worlds[0].Reasons[0]
		assert.Equal(t, schema.WorldNotReady, why.Code)
		assert.Contains(t, why.Message, "connection refused")
		assert.NotEmpty(t, why.LogTail)
	})
}

func TestANodeThatCannotBootShowsItsLog(t *testing.T) {
	t.Parallel()
	out := harness.WithProfile(t, harness.Quick).With("KV_BUG=no-such-bug").Thesis(2, "run").Out.String()
	assert.Regexp(t,
		`world.not_ready: `+
			`n\d exited with status \d+ during boot\n +the log of n\d ends:\n(.*\n)*? +\| .*no-such-bug`, out)
}

func TestEveryFormOfTargetOnTheCorrectFixture(t *testing.T) {
	t.Parallel()
	p := harness.WithProfile(t, `worlds: 1, faults: [
    proc.kill(role:leader)@0s..200ms, proc.pause(role:follower)@300ms..500ms, proc.kill(all)@600ms..700ms,
    net.partition(n1<->n2)@800ms..1s, net.partition(n3->n1)@900ms..1100ms, net.partition(minority)@1200ms..1400ms,
    proc.pause(majority)@1500ms..1600ms, net.partition(any(1), direction=out)@1700ms..1800ms, net.partition(all)@1900ms..2s],
    duration: 2s`)
	r := p.Result(p.Run(0).Run, "world-0001")
	var sizes []int
	for _, f := range r.Faults {
		sizes = append(sizes, len(f.Services))
	}
	assert.Equal(t, []int{1, 1, 3, 2, 2, 1, 2, 1, 3}, sizes)
}

func TestAWindowIsHeldForItsFloor(t *testing.T) {
	t.Parallel()
	// No new leader is elected in a millisecond.
	p := harness.WithProfile(t, "worlds: 1, duration: 100ms, faults: [proc.kill(role:leader)@10ms..11ms]")
	r := p.Result(p.Run(0).Run, "world-0001")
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
			v := harness.WithProfile(t, "worlds: 1, duration: 200ms, timeouts: {window: 1s}, "+settings).Run(2)
			assert.Equal(t, code, harness.Codes(v)[0], v.Worlds[0].Reasons)
		})
	}
}

func TestTheSameSeedGivesTheSameWorldFile(t *testing.T) {
	t.Parallel()
	p := harness.WithProfile(t, "worlds: 1, duration: 300ms, faults: [proc.kill(any(1))@0s..100ms]")
	var planned struct {
		Worlds []struct{ World schema.Digest }
	}
	require.NoError(t,
		json.Unmarshal([]byte(p.Thesis(0, "run", "--seed", "7", "--dry-run", "--json").Out.String()), &planned))
	assert.NoDirExists(t, p.Path(".prothesis/runs"))

	// Both at once, which must not disturb either.
	first, second := p.Start("run", "--seed", "7", "--json"), p.Start("run", "--seed", "7", "--json")
	a, b := first.Exits(0).Verdict(), second.Exits(0).Verdict()
	assert.NotEqual(t, a.Run, b.Run)
	for _, run := range []string{a.Run, b.Run} {
		stored := p.Read(filepath.Join(".prothesis/runs", run, "world-0001", schema.WorldFile))
		assert.Equal(t, planned.Worlds[0].World, schema.Sum([]byte(stored)))
	}
	assert.Equal(t, 2, strings.Count(p.Read(".prothesis/runs/journal.jsonl"), `"sealed"`))
}

// The race detector ends a racing runner or agent with an error, so a PASS shows that there was none.
func TestRaceSmoke(t *testing.T) {
	t.Parallel()
	p := harness.WithProfile(t, `worlds: 2, duration: 1s, faults: [
    net.partition(role:leader)@0s..300ms, proc.kill(n1)@400ms..600ms, proc.pause(n2)@500ms..700ms]`)
	p.Run(0, "--parallel", "2")
}

func TestRaceSmokeOfAScenario(t *testing.T) {
	t.Parallel()
	harness.WithProfile(t, "worlds: 1, duration: 1s, workload: {rate: 300}, scenario: ./failover.js").Run(0)
}
