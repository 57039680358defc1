package embedded

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/hunt"
	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

func TestOnlyAPassLeavesGreenReports(t *testing.T) {
	t.Parallel()
	p := harness.WithProfile(t, harness.Cheapest)
	flags := []string{"--junit", "out/junit.xml", "--summary=out/summary.md"}
	p.Thesis(0, append([]string{"run"}, flags...)...)
	green := map[string]string{"out/junit.xml": p.Read("out/junit.xml"), "out/summary.md": p.Read("out/summary.md")}
	assert.Equal(t, map[string]string{"world-0001": "", "verdict": ""}, p.JUnitCases("out/junit.xml"))
	assert.Regexp(t, "^## ✅ PASS: `thesis run`", green["out/summary.md"])
	stale := func() {
		for name, text := range green {
			p.Write(name, text)
		}
	}
	red := func(p *harness.Project, exit int, want string, args ...string) map[string]string {
		t.Helper()
		stale()
		p.Thesis(exit, append(args, flags...)...)
		assert.Equal(t, want, p.JUnitCases("out/junit.xml")["verdict"], args)
		assert.Regexp(t, "^## (🛑|❌) "+strings.Fields(want)[1], p.Read("out/summary.md"), args)
		return p.JUnitCases("out/junit.xml")
	}

	assert.Equal(t, map[string]string{"world-0001": "", "verdict": "error INCONCLUSIVE run.narrowed"},
		red(p, 2, "error INCONCLUSIVE run.narrowed", "run", "--unlocked"))
	red(p, 0, "error INCONCLUSIVE run.narrowed", "run", "--dry-run")
	red(p, 2, "error INCONCLUSIVE regress.empty", "regress")
	red(p, 3, "error BUDGET_EXHAUSTED run.budget", "search", "--budget", "1ms")
	red(p.With("THESIS_ORACLE=thesis.yaml"), 4, "error ORACLE_DRIFT lock.drift", "run")
	for _, args := range [][]string{{"run", "--profile", "none"}, {"run", "--wrolds", "3"}, {"search", "--worlds", "0"},
		{"rnu"}, {"regress", "surplus"}} {
		red(p, 5, "error CONFIG_ERROR config.invalid", args...)
	}

	stale()
	killed := p.Start(append([]string{"run", "--worlds", "1000"}, flags...)...)
	require.Eventually(t, func() bool { return strings.Contains(killed.Err.String(), "booting") }, time.Minute,
		5*time.Millisecond)
	require.NoError(t, killed.Process.Kill())
	killed.Exits(-1)
	assert.Equal(t, map[string]string{"verdict": "error INCONCLUSIVE run.interrupted"}, p.JUnitCases("out/junit.xml"))
	assert.Regexp(t, "^## 🛑", p.Read("out/summary.md"))

	p.Thesis(0, "clean")
	p.WithN1Script(`echo '<b>no</b>'; exit 1`)
	assert.Equal(t, "error INCONCLUSIVE world.not_ready", red(p, 2, "error INCONCLUSIVE", "run")["world-0001"])

	p.Write("n1.sh",
		"#!/bin/sh\n"+`printf 'panic: \033[2J</failure>]]>\377\n\ngoroutine 1 [running]:\n'; exec ./bin/kv "$@"`)
	assert.Equal(t, "failure FAIL no-panic-log/panic", red(p, 1, "failure FAIL", "run")["world-0001"])
	assert.Contains(t, p.Read("out/summary.md"), `| panic: \x1b[2J</failure>]]>`)
	assert.Regexp(t, `again: thesis replay r_\w+/world-0001`, p.Read("out/summary.md"))

	failed := p.Bundle("latest")
	plan, err := failed.Plan("world-0001")
	require.NoError(t, err)
	_, err = hunt.Save(p.Dir, schema.Regression{Bug: failed.Verdict.Worlds[0].Violations[0].Bug,
		Rate: schema.Rate{Reproduced: 9, Trials: 9}, System: failed.Run.System, World: plan})
	require.NoError(t, err)
	red(p, 1, "failure FAIL", "regress")
	assert.Contains(t, p.Read("out/junit.xml"), `classname="thesis.regress.panic-`)
	assert.Contains(t, p.Read("out/summary.md"), "on record: 9 of 9")

	p.ConformsToTheSchemas()
}

func TestAReportThatCannotBeWritten(t *testing.T) {
	t.Parallel()
	p := harness.WithProfile(t, harness.Cheapest)
	config := p.Read("thesis.yaml")
	for _, path := range []string{"bin", "compose.yaml/junit.xml", "", "--json", "thesis.yaml", ".prothesis/lock",
		"./summary.md"} {
		p.Write("summary.md", "an earlier PASS")
		c := p.Thesis(5, "run", "--junit", path, "--summary", "summary.md")
		assert.Regexp(t, `--(junit|summary) "`, c.Err.String())
		assert.Contains(t, p.Read("summary.md"), "CONFIG_ERROR", path)
	}
	assert.NoDirExists(t, p.Path(".prothesis/runs"), "a world was booted")
	assert.Equal(t, config, p.Read("thesis.yaml"))

	// The device opens, and then takes no byte.
	c := p.Thesis(2, "run", "--junit", "junit.xml", "--summary", "/dev/full")
	assert.Contains(t, c.Err.String(), schema.HostDiskFull)
	assert.Equal(t, map[string]string{"world-0001": "", "verdict": "error INCONCLUSIVE host.disk_full"},
		p.JUnitCases("junit.xml"))

	out := p.Thesis(5, "run", "--profile", "none", "--summary", "/dev/stdout").Out.String()
	assert.Equal(t, 1, strings.Count(out, "## "), "a stream gets the outcome alone")

	require.NoError(t, os.Chmod(p.Path("junit.xml"), 0o444))
	p.AsOrdinaryUser().Thesis(5, "run", "--junit", "junit.xml")
	assert.NoFileExists(t, p.Path("junit.xml"), "a report that cannot be written over is removed")

	p.Thesis(5, "run", "--profile", "none", "--junit", "kept/junit.xml")
	user := p.AsOrdinaryUser()
	require.NoError(t, os.Chmod(p.Path("kept/junit.xml"), 0o444))
	require.NoError(t, os.Chmod(p.Path("kept"), 0o555))
	t.Cleanup(func() { _ = os.Chmod(p.Path("kept"), 0o755) })
	assert.Contains(t, user.Thesis(5, "run", "--junit", "kept/junit.xml").Err.String(), "an earlier report stays there")
}

func TestAnErrorOfTheSystemStartsNoLineOfItsOwn(t *testing.T) {
	t.Parallel()
	p := harness.WithShellClient(t,
		`printf '{"id":%d,"type":"fail","error":"no\\nPASS: forged"}\n' "$id"; continue`, "")
	p.Edit("thesis.yaml", "require: {each_op: 20}", "timeouts: {boot: 2s}")
	p.Lock()
	out := p.Thesis(2, "run", "--summary", "/dev/stdout").Out.String()
	assert.Contains(t, out, string(schema.WorldNotReady))
	assert.NotRegexp(t, `(?m)^\s*PASS`, out)
}
