package embedded

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

const brief = "worlds: 1, duration: 300ms, faults: []"

// housekeeping adds keys to thesis.yaml, and does not lock again.
func housekeeping(p *harness.Project, keys string) *harness.Project {
	p.Write("thesis.yaml", p.Read("thesis.yaml")+keys+"\n")
	return p
}

func TestAFurtherRunWaitsAndAKilledOneIsSealed(t *testing.T) {
	t.Parallel()
	p := housekeeping(harness.WithProfile(t, brief), "limits: {worlds: 1}")
	first := p.Start("run", "--fault", "proc.pause(n3)@100ms..5m")
	first.Await("in effect")
	assert.Contains(t, p.Thesis(0, "clean").Out.String(), "which is running")
	assert.Equal(t, []schema.Code{schema.RunBudget}, harness.Codes(p.Run(3, "--budget", "300ms")))
	second := p.Start("run")
	second.Await("at most 1 at once (now in process")
	assert.NotContains(t, second.Err.String(), "booting")

	require.NoError(t, first.Process.Kill())
	first.Exits(-1)
	second.Exits(0)
	assert.Contains(t, p.Thesis(2, "diagnose").Out.String(), "code: run.abandoned")
	assert.Contains(t, p.Thesis(0, "clean", "--dry-run").Out.String(), "would seal")
	assert.Contains(t, p.Thesis(0, "clean").Out.String(), "sealed .live/")
	assert.Equal(t, "nothing to clean\n", p.Thesis(0, "clean").Out.String())
	assert.Equal(t, []schema.Code{schema.RunAbandoned, schema.RunAbandoned}, harness.Codes(p.Bundle("latest").Verdict))
	assert.Contains(t, p.Thesis(0, "runs", "verify").Out.String(), "3 of 3 runs verified")
	// The world with another fault is no sample of the profile.
	assert.Regexp(t, `(?s)^profile default.*: 2 runs.*\nplan \w+ \(from profile default\)`,
		p.Thesis(0, "runs", "stats").Out.String())
}

func TestARunNeedsRoom(t *testing.T) {
	t.Parallel()
	p := housekeeping(harness.WithProfile(t, brief), "limits: {min_free_disk: 9000TB}")
	assert.Equal(t, []schema.Code{schema.HostDiskFull}, harness.Codes(p.Run(2)))
	assert.NoDirExists(t, p.Path(".prothesis/runs"))
	p.Edit("thesis.yaml", "min_free_disk: 9000TB", "worlds: 0")
	assert.Contains(t, p.Thesis(5, "run").Err.String(), "worlds must be from 1")
}

func TestRejudgingRunsOnlyTheProjectsOwnOracles(t *testing.T) {
	t.Parallel()
	p := harness.WithProfile(t, brief)
	p.Write("mine.sh", "#!/bin/sh\necho ran >>"+p.Path("ran")+"\necho '{\"status\":\"ok\"}'\n")
	p.Edit("thesis.yaml", brief, brief+", oracles: [linearizable-kv, {name: mine, command: [./mine.sh]}]")
	p.Lock()
	p.Run(0)
	assert.NotContains(t, p.Thesis(0, "runs", "verify", "--rejudge").Out.String(), "not tried")
	assert.Equal(t, "ran\nran\n", p.Read("ran"))

	p.Edit("thesis.yaml", "[linearizable-kv,", "[{name: linearizable-kv, options: {max_steps: 9}}, no-crash,")
	assert.Regexp(t, "not tried.*: linearizable-kv, no-crash\n",
		p.Thesis(0, "runs", "verify", "--rejudge").Out.String())
	assert.Equal(t, "ran\nran\nran\n", p.Read("ran"))

	p.Edit("thesis.yaml", ", {name: mine, command: [./mine.sh]}", "")
	assert.Contains(t, p.Thesis(2, "runs", "verify", "--rejudge").Out.String(), "does not declare its oracle mine")
	assert.Equal(t, "ran\nran\nran\n", p.Read("ran"))
}

var raceFor = flag.Duration("corpus-race", 3*time.Second, "how long runs, prunes and sweeps race")

func TestRunsPrunesAndSweepsRace(t *testing.T) {
	t.Parallel()
	p := housekeeping(harness.WithProfile(t, brief), "limits: {worlds: 2}")
	pinned := p.Run(0).Run
	p.Thesis(0, "runs", "pin", pinned)
	p.Thesis(0, "runs", "export", "-o", "pinned.tar.zst")

	ctx, cancel := context.WithTimeout(t.Context(), *raceFor)
	defer cancel()
	loops := [][][]string{
		{{"run", "--json"}}, {{"run", "--json"}}, {{"run", "--json"}},
		{{"prune", "--keep", "1"}, {"prune", "--keep", "0", "--slim"}},
		{{"sweep"}, {"clean"}, {"runs", "import", "pinned.tar.zst"}},
		{{"runs", "verify"}, {"diagnose"}, {"runs", "list"}, {"runs", "stats"}},
	}
	done := make([][]*harness.Command, len(loops))
	var racing sync.WaitGroup
	for i, loop := range loops {
		racing.Go(func() {
			for n := 0; ctx.Err() == nil || n < len(loop); n++ {
				c := p.Start(loop[n%len(loop)]...)
				_ = c.Wait() // Its exit code is checked below.
				done[i] = append(done[i], c)
			}
		})
	}
	racing.Wait()
	sealed, all := []string{pinned}, slices.Concat(done...)
	for _, c := range all {
		if c.Exits(0); c.Args[1] == "run" {
			sealed = append(sealed, c.Verdict().Run)
		}
	}

	x, err := corpus.Open(p.Dir).Index()
	require.NoError(t, err)
	var counted []string
	for _, trial := range x.Trials() {
		require.NotEqual(t, corpus.Lost, trial.Run.Place)
		counted = append(counted, trial.Run.ID)
	}
	assert.ElementsMatch(t, sealed, counted)
	assert.Zero(t, x.Torn)
	t.Logf("%d commands raced for %s, and all %d runs are counted", len(all), *raceFor, len(sealed))

	before := p.Thesis(0, "runs", "stats").Out.String()
	var plan struct{ Take []json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(p.Thesis(0, "prune", "--keep", "0", "--json").Out.String()), &plan))
	require.NotEmpty(t, plan.Take)
	p.Thesis(0, "sweep")
	assert.Equal(t, before, p.Thesis(0, "runs", "stats").Out.String())
	assert.Contains(t, p.Thesis(0, "runs", "verify", "--rejudge").Out.String(), "1 of 1 run verified")
	for _, dir := range []string{".live", ".trash", ".scratch"} {
		left, err := os.ReadDir(filepath.Join(p.Dir, ".prothesis", "runs", dir))
		require.NoError(t, err)
		assert.Empty(t, left, dir)
	}
}
