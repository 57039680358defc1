package test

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
)

const brief = "worlds: 1, duration: 300ms, faults: []"

// housekeeping adds keys to thesis.yaml, and does not lock again.
func (p *project) housekeeping(keys string) *project {
	p.write("thesis.yaml", p.read("thesis.yaml")+keys+"\n")
	return p
}

func TestAFurtherRunWaitsAndAKilledOneIsSealed(t *testing.T) {
	t.Parallel()
	p := withProfile(t, brief).housekeeping("limits: {worlds: 1}")
	first := p.start("run", "--fault", "proc.pause(n3)@100ms..5m")
	first.await("in effect")
	assert.Contains(t, p.thesis(0, "clean").stdout.String(), "which is running")
	assert.Equal(t, []schema.Code{schema.RunBudget}, codes(p.run(3, "--budget", "300ms")))
	second := p.start("run")
	second.await("at most 1 at once (now in process")
	assert.NotContains(t, second.stderr.String(), "booting")

	require.NoError(t, first.Process.Kill())
	first.exits(-1)
	second.exits(0)
	assert.Contains(t, p.thesis(2, "diagnose").stdout.String(), "code: run.abandoned")
	assert.Contains(t, p.thesis(0, "clean", "--dry-run").stdout.String(), "would seal")
	assert.Contains(t, p.thesis(0, "clean").stdout.String(), "sealed .live/")
	assert.Equal(t, "nothing to clean\n", p.thesis(0, "clean").stdout.String())
	assert.Equal(t, []schema.Code{schema.RunAbandoned, schema.RunAbandoned}, codes(p.bundle("latest").Verdict))
	assert.Contains(t, p.thesis(0, "runs", "verify").stdout.String(), "3 of 3 runs verified")
	// The world with another fault is no sample of the profile.
	assert.Regexp(t, `(?s)^profile default.*: 2 runs.*\nplan \w+ \(from profile default\)`, p.thesis(0, "runs", "stats").stdout.String())
}

func TestARunNeedsRoom(t *testing.T) {
	t.Parallel()
	p := withProfile(t, brief).housekeeping("limits: {min_free_disk: 9000TB}")
	assert.Equal(t, []schema.Code{schema.HostDiskFull}, codes(p.run(2)))
	assert.NoDirExists(t, p.path(".prothesis/runs"))
	p.edit("thesis.yaml", "min_free_disk: 9000TB", "worlds: 0")
	assert.Contains(t, p.thesis(5, "run").stderr.String(), "worlds must be from 1")
}

func TestRejudgingRunsOnlyTheProjectsOwnOracles(t *testing.T) {
	t.Parallel()
	p := withProfile(t, brief)
	p.write("mine.sh", "#!/bin/sh\necho ran >>"+p.path("ran")+"\necho '{\"status\":\"ok\"}'\n")
	p.edit("thesis.yaml", brief, brief+", oracles: [linearizable-kv, {name: mine, command: [./mine.sh]}]")
	p.lock()
	p.run(0)
	assert.NotContains(t, p.thesis(0, "runs", "verify", "--rejudge").stdout.String(), "not tried")
	assert.Equal(t, "ran\nran\n", p.read("ran"))

	p.edit("thesis.yaml", "[linearizable-kv,", "[{name: linearizable-kv, options: {max_steps: 9}}, no-crash,")
	assert.Regexp(t, "not tried.*: linearizable-kv, no-crash\n", p.thesis(0, "runs", "verify", "--rejudge").stdout.String())
	assert.Equal(t, "ran\nran\nran\n", p.read("ran"))

	p.edit("thesis.yaml", ", {name: mine, command: [./mine.sh]}", "")
	assert.Contains(t, p.thesis(2, "runs", "verify", "--rejudge").stdout.String(), "does not declare its oracle mine")
	assert.Equal(t, "ran\nran\nran\n", p.read("ran"))
}

var raceFor = flag.Duration("corpus-race", 3*time.Second, "how long runs, prunes and sweeps race")

func TestRunsPrunesAndSweepsRace(t *testing.T) {
	t.Parallel()
	p := withProfile(t, brief).housekeeping("limits: {worlds: 2}")
	pinned := p.run(0).Run
	p.thesis(0, "runs", "pin", pinned)
	p.thesis(0, "runs", "export", "-o", "pinned.tar.zst")

	ctx, cancel := context.WithTimeout(t.Context(), *raceFor)
	defer cancel()
	loops := [][][]string{
		{{"run", "--json"}}, {{"run", "--json"}}, {{"run", "--json"}},
		{{"prune", "--keep", "1"}, {"prune", "--keep", "0", "--slim"}},
		{{"sweep"}, {"clean"}, {"runs", "import", "pinned.tar.zst"}},
		{{"runs", "verify"}, {"diagnose"}, {"runs", "list"}, {"runs", "stats"}},
	}
	done := make([][]*command, len(loops))
	var racing sync.WaitGroup
	for i, loop := range loops {
		racing.Go(func() {
			for n := 0; ctx.Err() == nil || n < len(loop); n++ {
				c := p.start(loop[n%len(loop)]...)
				_ = c.Wait() // Its exit code is checked below.
				done[i] = append(done[i], c)
			}
		})
	}
	racing.Wait()
	sealed, all := []string{pinned}, slices.Concat(done...)
	for _, c := range all {
		if c.exits(0); c.Args[1] == "run" {
			sealed = append(sealed, c.verdict().Run)
		}
	}

	x, err := corpus.Open(p.dir).Index()
	require.NoError(t, err)
	var counted []string
	for _, trial := range x.Trials() {
		require.NotEqual(t, corpus.Lost, trial.Run.Place)
		counted = append(counted, trial.Run.ID)
	}
	assert.ElementsMatch(t, sealed, counted)
	assert.Zero(t, x.Torn)
	t.Logf("%d commands raced for %s, and all %d runs are counted", len(all), *raceFor, len(sealed))

	before := p.thesis(0, "runs", "stats").stdout.String()
	var plan struct{ Take []json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(p.thesis(0, "prune", "--keep", "0", "--json").stdout.String()), &plan))
	require.NotEmpty(t, plan.Take)
	p.thesis(0, "sweep")
	assert.Equal(t, before, p.thesis(0, "runs", "stats").stdout.String())
	assert.Contains(t, p.thesis(0, "runs", "verify", "--rejudge").stdout.String(), "1 of 1 run verified")
	for _, dir := range []string{".live", ".trash", ".scratch"} {
		left, err := os.ReadDir(filepath.Join(p.dir, ".prothesis", "runs", dir))
		require.NoError(t, err)
		assert.Empty(t, left, dir)
	}
}
