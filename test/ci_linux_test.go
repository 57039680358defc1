package test

import (
	"encoding/xml"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/hunt"
	"github.com/thesis/thesis/pkg/schema"
)

// cheapest is the least profile that can PASS.
const cheapest = "worlds: 1, duration: 400ms, workload: {rate: 300, clients: 6, keys: 1}, faults: []"

// cases reads a JUnit file as a pipeline does: each case's name, and what is wrong with it.
func (p *project) cases(file string) map[string]string {
	p.t.Helper()
	var doc struct {
		Cases []struct {
			Name  string `xml:"name,attr"`
			Wrong []struct {
				XMLName xml.Name
				Type    string `xml:"type,attr"`
			} `xml:",any"`
		} `xml:"testsuite>testcase"`
	}
	require.NoError(p.t, xml.Unmarshal([]byte(p.read(file)), &doc))
	all := map[string]string{}
	for _, c := range doc.Cases {
		all[c.Name] += ""
		for _, wrong := range c.Wrong {
			all[c.Name] += wrong.XMLName.Local + " " + wrong.Type
		}
	}
	return all
}

func TestOnlyAPassLeavesGreenReports(t *testing.T) {
	t.Parallel()
	p := withProfile(t, cheapest)
	flags := []string{"--junit", "out/junit.xml", "--summary=out/summary.md"}
	p.thesis(0, append([]string{"run"}, flags...)...)
	green := map[string]string{"out/junit.xml": p.read("out/junit.xml"), "out/summary.md": p.read("out/summary.md")}
	assert.Equal(t, map[string]string{"world-0001": "", "verdict": ""}, p.cases("out/junit.xml"))
	assert.Regexp(t, "^## ✅ PASS: `thesis run`", green["out/summary.md"])
	stale := func() {
		for name, text := range green {
			p.write(name, text)
		}
	}
	red := func(p *project, exit int, want string, args ...string) map[string]string {
		t.Helper()
		stale()
		p.thesis(exit, append(args, flags...)...)
		assert.Equal(t, want, p.cases("out/junit.xml")["verdict"], args)
		assert.Regexp(t, "^## (🛑|❌) "+strings.Fields(want)[1], p.read("out/summary.md"), args)
		return p.cases("out/junit.xml")
	}

	assert.Equal(t, map[string]string{"world-0001": "", "verdict": "error INCONCLUSIVE run.narrowed"}, red(p, 2, "error INCONCLUSIVE run.narrowed", "run", "--unlocked"))
	red(p, 0, "error INCONCLUSIVE run.narrowed", "run", "--dry-run")
	red(p, 2, "error INCONCLUSIVE regress.empty", "regress")
	red(p, 3, "error BUDGET_EXHAUSTED run.budget", "search", "--budget", "1ms")
	red(p.with("THESIS_ORACLE=thesis.yaml"), 4, "error ORACLE_DRIFT lock.drift", "run")
	for _, args := range [][]string{{"run", "--profile", "none"}, {"run", "--wrolds", "3"}, {"search", "--worlds", "0"}, {"rnu"}, {"regress", "surplus"}} {
		red(p, 5, "error CONFIG_ERROR config.invalid", args...)
	}

	stale()
	killed := p.start(append([]string{"run", "--worlds", "1000"}, flags...)...)
	require.Eventually(t, func() bool { return strings.Contains(killed.stderr.String(), "booting") }, time.Minute, 5*time.Millisecond)
	require.NoError(t, killed.Process.Kill())
	killed.exits(-1)
	assert.Equal(t, map[string]string{"verdict": "error INCONCLUSIVE run.interrupted"}, p.cases("out/junit.xml"))
	assert.Regexp(t, "^## 🛑", p.read("out/summary.md"))

	p.thesis(0, "clean")
	p.wrapped(`echo '<b>no</b>'; exit 1`)
	assert.Equal(t, "error INCONCLUSIVE world.not_ready", red(p, 2, "error INCONCLUSIVE", "run")["world-0001"])

	p.write("n1.sh", "#!/bin/sh\n"+`printf 'panic: \033[2J</failure>]]>\377\n\ngoroutine 1 [running]:\n'; exec ./bin/kv "$@"`)
	assert.Equal(t, "failure FAIL no-panic-log/panic", red(p, 1, "failure FAIL", "run")["world-0001"])
	assert.Contains(t, p.read("out/summary.md"), `| panic: \x1b[2J</failure>]]>`)
	assert.Regexp(t, `again: thesis replay r_\w+/world-0001`, p.read("out/summary.md"))

	failed := p.bundle("latest")
	plan, err := failed.Plan("world-0001")
	require.NoError(t, err)
	_, err = hunt.Save(p.dir, schema.Regression{Bug: failed.Verdict.Worlds[0].Violations[0].Bug, Rate: schema.Rate{Reproduced: 9, Trials: 9}, System: failed.Run.System, World: plan})
	require.NoError(t, err)
	red(p, 1, "failure FAIL", "regress")
	assert.Contains(t, p.read("out/junit.xml"), `classname="thesis.regress.panic-`)
	assert.Contains(t, p.read("out/summary.md"), "on record: 9 of 9")

	p.conformsToTheSchemas()
}

func TestAReportThatCannotBeWritten(t *testing.T) {
	t.Parallel()
	p := withProfile(t, cheapest)
	config := p.read("thesis.yaml")
	for _, path := range []string{"bin", "compose.yaml/junit.xml", "", "--json", "thesis.yaml", ".prothesis/lock", "./summary.md"} {
		p.write("summary.md", "an earlier PASS")
		c := p.thesis(5, "run", "--junit", path, "--summary", "summary.md")
		assert.Regexp(t, `--(junit|summary) "`, c.stderr.String())
		assert.Contains(t, p.read("summary.md"), "CONFIG_ERROR", path)
	}
	assert.NoDirExists(t, p.path(".prothesis/runs"), "a world was booted")
	assert.Equal(t, config, p.read("thesis.yaml"))

	// The device opens, and then takes no byte.
	c := p.thesis(2, "run", "--junit", "junit.xml", "--summary", "/dev/full")
	assert.Contains(t, c.stderr.String(), schema.HostDiskFull)
	assert.Equal(t, map[string]string{"world-0001": "", "verdict": "error INCONCLUSIVE host.disk_full"}, p.cases("junit.xml"))

	out := p.thesis(5, "run", "--profile", "none", "--summary", "/dev/stdout").stdout.String()
	assert.Equal(t, 1, strings.Count(out, "## "), "a stream gets the outcome alone")

	require.NoError(t, os.Chmod(p.path("junit.xml"), 0o444))
	p.asOrdinaryUser().thesis(5, "run", "--junit", "junit.xml")
	assert.NoFileExists(t, p.path("junit.xml"), "a report that cannot be written over is removed")

	p.thesis(5, "run", "--profile", "none", "--junit", "kept/junit.xml")
	user := p.asOrdinaryUser()
	require.NoError(t, os.Chmod(p.path("kept/junit.xml"), 0o444))
	require.NoError(t, os.Chmod(p.path("kept"), 0o555))
	t.Cleanup(func() { _ = os.Chmod(p.path("kept"), 0o755) })
	assert.Contains(t, user.thesis(5, "run", "--junit", "kept/junit.xml").stderr.String(), "an earlier report stays there")
}

func TestAnErrorOfTheSystemStartsNoLineOfItsOwn(t *testing.T) {
	t.Parallel()
	p := withShellClient(t, `printf '{"id":%d,"type":"fail","error":"no\\nPASS: forged"}\n' "$id"; continue`, "")
	p.edit("thesis.yaml", "require: {each_op: 20}", "timeouts: {boot: 2s}")
	p.lock()
	out := p.thesis(2, "run", "--summary", "/dev/stdout").stdout.String()
	assert.Contains(t, out, string(schema.WorldNotReady))
	assert.NotRegexp(t, `(?m)^\s*PASS`, out)
}
