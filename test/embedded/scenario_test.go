package embedded

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/hunt"
	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

// withScenario returns the fixture with one short world, whose scenario is s.js, with more settings if any.
func withScenario(t *testing.T, settings, source string) *harness.Project {
	t.Helper()
	p := harness.WithProfile(t, "worlds: 1, duration: 100ms, workload: {rate: 300, clients: 6, keys: 2}, faults: []")
	p.Edit("thesis.yaml", "faults: []", "scenario: {file: s.js, "+settings+"}")
	p.Write("s.js", source)
	p.Lock()
	return p
}

func firstResult(p *harness.Project, v schema.RunVerdict) schema.Result {
	p.T.Helper()
	r, err := p.Bundle(v.Run).Result(v.Worlds[0].Name)
	require.NoError(p.T, err)
	return r
}

func TestTheFailoverScenarioCatchesItsBug(t *testing.T) {
	t.Parallel()
	p := harness.Fixture(t)
	p.Edit("thesis.yaml", "  failover:\n    worlds: 2", "  failover:\n    worlds: 1")
	p.Lock()
	r := firstResult(p, p.Run(0, "--profile", "failover"))
	require.Len(t, r.Faults, 2)
	assert.Equal(t, "net.partition(role:leader)", r.Faults[0].Spec)
	assert.NotEqual(t, r.Faults[0].Services, r.Faults[1].Services)

	v := p.With("KV_BUG=stale-checkpoint").Run(1, "--profile", "failover")
	assert.Equal(t, "linearizable-kv", v.Worlds[0].Violations[0].Oracle)
}

const everyCall = `
const {nodes, groups} = thesis.world;
assert(nodes.join() === "n1,n2,n3" && groups.pair.join() === "n2,n3", "the world");
for (const on of nodes) assert(thesis.waitForLog("starts in term", {on}).service === on, "a line from the boot");

const kill = thesis.inject("proc.kill( role:leader )");
assert(kill.services.length === 1 && thesis.roles().silent.join() === kill.services.join(), "the killed node is silent");
const next = thesis.waitForRole("leader", {except: kill.services});
assert(next.ok && !kill.services.includes(next.node), "a new leader");
assert(thesis.waitForRole("follower").node !== kill.services[0], "a follower");
assert(thesis.waitForLog(/LEADER in term (\d+), led by/i).match[1] > 1, "its election");
assert(thesis.waitForOps(3, {f: "write"}).count >= 3, "writes");
assert(thesis.waitForOps(2, {on: kill.services, type: "fail"}).ok, "refusals at the killed node");

const code = answer => thesis.accept(answer).code;
assert(code(thesis.waitForOps(1, {on: kill.services, timeout: "50ms"})) === "timeout", "the killed node serves nothing");
assert(code(thesis.waitForLog("starts in term", {timeout: "0s"})) === "timeout", "a line from before the fault");
assert(code(thesis.inject("proc.pause(" + kill.services[0] + ")")) === "conflict", "an overlap");

assert(thesis.sleep("1ms").ok && thesis.heal(kill).ok, "the heal");
assert(thesis.waitForLog("starts in term").service === kill.services[0], "the restart");
assert(code(thesis.waitForLog("starts in term", {timeout: "0s"})) === "timeout", "a line is found once");
assert(thesis.waitForLog("starts in term", {since: kill}).ok, "unless it looks back");

thesis.inject("net.latency(any(1:pair), delay=1ms)");
console.log("left to heal:", 1);
`

func TestAScenarioSeesAndSteersItsWorld(t *testing.T) {
	t.Parallel()
	for _, backend := range []string{"embedded", "docker"} {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			p := withScenario(t, "min_faults: 2", everyCall)
			if backend == "docker" {
				p = p.OnDocker()
			}
			p.Edit("thesis.yaml", "\nprofiles:", "\ngroups: {pair: [n2, n3]}\nprofiles:")
			p.Lock()
			p.Thesis(0, "run", "--backend", backend)
			log, err := p.Bundle("latest").Open("world-0001/logs/thesis-scenario.log")
			require.NoError(t, err)
			text, err := io.ReadAll(log)
			require.NoError(t, err)
			require.NoError(t, log.Close())
			assert.Contains(t, string(text), ` s.js:6 thesis.inject("proc.kill( role:leader )")`)
			assert.Contains(t, string(text), "console: left to heal: 1\n")
		})
	}
}

func TestAScenarioThatDidNotDoItsWorkCannotPass(t *testing.T) {
	t.Parallel()
	const pause = "thesis.inject('proc.pause(n2)');\n"
	for name, c := range map[string]struct {
		settings, source string
		code             schema.Code
		message          string
	}{
		"injects nothing": {"", "// nothing", schema.FloorFaults, "s.js injected 0 of the 1 faults"},
		"returns early": {
			"", pause + "if (thesis.world) return 'bored';\nthesis.heal();", schema.ScenarioUnfinished,
			`returned before its last line, with "bored"`,
		},
		"throws": {
			"", pause + "(async () => { await 1; null.x })();", schema.ScenarioError,
			"s.js:2: nothing handled a rejected promise: TypeError",
		},
		"only prints its exception": {
			"", pause + "(async () => null.x)().catch(console.error);", schema.ScenarioError,
			"s.js:2: it went on after an exception",
		},
		"never ends": {
			"timeout: 2s", pause + "for (;;) try { for (;;) thesis.sleep('20ms') } catch {}",
			schema.ScenarioLimit, "2s",
		},
		"recurses": {"", pause + "const f = () => f() + 1; f();", schema.ScenarioLimit, "s.js:2"},
		"ignores a timeout": {
			"", pause + "thesis.waitForLog('never', {timeout: '1ms'});", schema.ScenarioRefused,
			`s.js:2: thesis.waitForLog("never", {"timeout":"1ms"}): after 1ms`,
		},
		"asserts a deadline that it did not accept": {
			"", pause + "const r = thesis.waitForOps(1, {on: 'n2', timeout: '1ms'});\nassert(r.ok);",
			schema.ScenarioRefused, "only 0 of 1 operations",
		},
		"accepts its own mistake": {
			"", pause + "assert(!thesis.accept(thesis.inject('disk.full(n1)')).ok);", schema.ScenarioRefused,
			"declare it: scenario: {file: s.js, kinds: [disk.full]}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := withScenario(t, c.settings, c.source)
			r := firstResult(p, p.Run(2))
			assert.Equal(t, c.code, r.Reasons[0].Code)
			assert.Contains(t, r.Reasons[0].Message, c.message)
			for _, check := range r.Checks {
				if !strings.HasPrefix(check.Name, "scenario-") && check.Name != "control" {
					assert.True(t, check.Met, "all is healed and judged, but: %s", check.Detail)
				}
			}
		})
	}
}

func TestAFailedAssertionIsABugLikeAnyOther(t *testing.T) {
	t.Parallel()
	fixed := withScenario(t, "", `thesis.inject("proc.pause(n2)");
const boast = thesis.accept(thesis.waitForLog("I am buggy", {timeout: "2s"}));
try {
  assert(!boast.ok, "n1 said: " + boast.line);
} catch {}
`).WithN1Script(`[ -z "$BUGGY" ] || while echo I am buggy; do sleep 0.02; done & exec ./bin/kv "$@"`)
	fixed.Edit("compose.yaml", "KV_BUG: ${KV_BUG:-}", "BUGGY: ${BUGGY:-}")
	buggy := fixed.With("BUGGY=1")

	out := buggy.Thesis(1, "run").Out.String()
	assert.Contains(t, out,
		"FAIL, by scenario (s.js:4)\n  An assertion failed: n1 said: I am buggy\n  - s.js:4: assert(!boast.ok, ")
	assert.NotContains(t, out, "until the end", "the fault was healed")
	buggy.Thesis(0, "runs", "verify", "--rejudge")

	stored, err := hunt.Load(fixed.Dir, "latest")
	require.NoError(t, err)
	assert.Equal(t, schema.Bug{Oracle: "scenario", Class: "s.js:4"}, stored.Bug)
	stored.Rate = schema.Rate{Reproduced: 100, Trials: 100}
	_, err = hunt.Save(fixed.Dir, stored.Regression)
	require.NoError(t, err)

	// The world brings its own source.
	fixed.Write("s.js", "throw 1")
	fixed.Lock()
	assert.Contains(t, buggy.Thesis(1, "regress").Out.String(), "reproduced in 1 of 1")
	fixed.Thesis(0, "regress", "--parallel", "2")
}

func TestAScenarioGetsTheRigThatItDeclares(t *testing.T) {
	t.Parallel()
	testenv.NeedFUSE(t)
	testenv.NeedClocks(t)
	p := withScenario(t, "kinds: [clock, disk.power]",
		`thesis.inject("clock.jump(role:leader, by=1h)"); thesis.inject("disk.power(role:follower)");`)
	r := firstResult(p, p.Run(0))
	assert.True(t, slices.EqualFunc(r.Faults, []string{"clock.jump", "disk.power"},
		func(f schema.RealizedFault, kind string) bool { return f.Kind == kind }))
}

func TestAKnownProblemMatchesTheFaultsThatAScenarioInjected(t *testing.T) {
	t.Parallel()
	p := withScenario(t, "", "thesis.inject('proc.pause(n2)'); throw 1;")
	p.Run(2)
	for kind, exit := range map[string]int{"proc.pause": 0, "proc.kill": 2} {
		p.Write(".prothesis/known-problems.yaml",
			"- {id: a, title: It throws, class: test, ledger: T-1, match: {code: scenario.error, fault: "+kind+"}}\n")
		p.Thesis(exit, "diagnose")
	}
}
