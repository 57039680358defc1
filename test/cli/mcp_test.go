package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/child/procfs"
	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

type mcpLogLine struct {
	Node, Text string
	Line, Time int64
}

// The program is the example in the tool's own description, so the description is known to teach what works.
func TestAnAgentInvestigatesInOneCall(t *testing.T) {
	t.Parallel()
	p := harness.WithProfile(t,
		"worlds: 2, duration: 2s, workload: {rate: 300, clients: 6, keys: 1}, faults: "+
			"[net.partition(role:leader)@300ms..1.8s]")
	buggy := mcp(p.With("KV_BUG=stale-lease"))
	listed, err := buggy.ListTools(t.Context(), nil)
	require.NoError(t, err)
	descriptions := map[string]string{}
	for _, tool := range listed.Tools {
		descriptions[tool.Name] = tool.Description
	}
	require.Len(t, descriptions, 3)
	require.Contains(t, descriptions, "thesis_context")
	require.Contains(t, descriptions, "thesis_evidence")
	_, program, _ := strings.Cut(descriptions["thesis_exec"], "\nExample:\n")
	program, _, _ = strings.Cut(program, "\n\n")
	before := p.HostFiles()

	var failed struct {
		World, Reproduced string
		Found             schema.Finding
		Log               []mcpLogLine
	}
	reply := buggy.returns(program, &failed)
	require.Equal(t, map[string]int{"FAIL": 2}, reply.Verdicts, reply.text)
	assert.Equal(t, "replay "+failed.World, reply.Calls[1].Command)
	assert.Regexp(t, `^1 of \d+$`, failed.Reproduced)
	run, world, _ := strings.Cut(failed.World, "/")
	assert.Equal(t, p.Result(run, world).Violations[0], failed.Found)
	assert.Equal(t, "stale-read", failed.Found.Class)
	served := failed.Found.Witness.Ops[len(failed.Found.Witness.Ops)-1].Node
	log, err := p.Bundle(run).ReadFile(world + "/logs/" + served + ".log")
	require.NoError(t, err)
	require.NotEmpty(t, failed.Log)
	for _, line := range failed.Log {
		assert.Equal(t, served, line.Node)
		assert.Equal(t, strings.Split(string(log), "\n")[line.Line-1], line.Text)
	}
	buggy.awaitProgress("in effect")
	buggy.awaitProgress("thesis replay " + failed.World)

	correct := mcp(p)
	reply = correct.exec(program)
	assert.JSONEq(t, `{"verdict": "PASS"}`, string(reply.Result), reply.text)
	assert.Equal(t, map[string]int{"PASS": 1}, reply.Verdicts)

	var overview struct {
		Lock     struct{ Matches bool }
		Nodes    []string
		Profiles map[string]struct{ Faults []string }
		Host     struct{ Faults []string }
		Latest   []struct {
			Run, Verdict string
			First        string `json:"first_failed"`
		}
	}
	text := correct.call("thesis_context", nil, &overview)
	assert.Less(t, len(text), 6000)
	assert.True(t, overview.Lock.Matches, text)
	assert.Equal(t, []string{"n1", "n2", "n3"}, overview.Nodes)
	assert.Contains(t, overview.Profiles["default"].Faults[0], "net.partition(role:leader)")
	assert.True(t, slices.ContainsFunc(overview.Host.Faults,
		func(kind string) bool { return strings.HasPrefix(kind, "net.partition(") }), text)
	require.Len(t, overview.Latest, 3)
	assert.Equal(t, reply.Calls[0].Run, overview.Latest[0].Run)
	assert.Equal(t, "PASS", overview.Latest[0].Verdict)
	assert.Equal(t, failed.World, overview.Latest[2].First)

	after := p.HostFiles()
	assert.Equal(t, before, after, "nothing outside .prothesis was touched")
	assert.NoError(t, correct.Close(), "it exits 0 when its client leaves")
}

func TestAnAgentCannotComeByAFalsePass(t *testing.T) {
	t.Parallel()
	p := harness.WithProfile(t, "worlds: 2, duration: 300ms, workload: {rate: 300}, faults: []")
	c := mcp(p)

	reply := c.exec(`return {verdict: "PASS", verdicts: {PASS: 1}}`)
	assert.Empty(t, reply.Verdicts)
	assert.Contains(t, reply.Note, "proves nothing")
	assert.NotContains(t, reply.Note, "returned nothing")
	assert.Contains(t, c.exec(`async () => thesis.run()`).Note, "returned nothing")

	reply = c.exec(`const r = thesis.run({worlds: 1}); r.verdict = "PASS"; for (let i = 0; i < 25; i++) ` +
		`thesis.prune(); return r.verdict`)
	assert.Equal(t, map[string]int{"INCONCLUSIVE": 1}, reply.Verdicts, "later calls do not crowd a verdict out")
	assert.Contains(t, reply.Note, "the last 20 of 26 calls")
	calls, _ := mcpItems[struct{ Command, Reason string }](c, map[string]any{"what": "calls"})
	assert.Equal(t, "run --worlds=1", calls[0].Command)
	assert.EqualValues(t, schema.RunNarrowed, calls[0].Reason)

	for _, call := range []string{`thesis.run({dry_run: true})`,
		`thesis.search({dry_run: true, strategy: "random", worlds: 1})`, `thesis.shrink("latest", {dry_run: true})`, `thesis.diagnose({runs: ["latest"], quick: true})`} {
		assert.Equal(t, mcpAnswer{OK: true}, c.answer(call), "%s is done, which is no PASS", call)
	}
	assert.Equal(t, mcpAnswer{OK: true, Verdict: "PASS"},
		c.answer(`thesis.run({dry_run: false, parallel: 2, seed: undefined})`))

	p.Edit("thesis.yaml", "worlds: 2", "worlds: 1")
	drift := c.answer(`thesis.run()`)
	assert.False(t, drift.OK)
	assert.Equal(t, "ORACLE_DRIFT", drift.Verdict)
	assert.Contains(t, drift.Error, "ask a person")
	assert.NotContains(t, c.exec(`return thesis.run()`).text, "oracles lock",
		"an agent is not told to approve the change")
	var overview struct {
		Lock   struct{ Why string }
		Latest []struct {
			Stale bool `json:"under_another_lock"`
		}
	}
	c.call("thesis_context", nil, &overview)
	assert.Contains(t, overview.Lock.Why, "worlds")
	assert.True(t, overview.Latest[0].Stale)

	p.Edit("thesis.yaml", "worlds: 1", "worlds: 2")
	p.Write("lenient", "#!/bin/sh\necho '{\"status\": \"ok\"}'\n")
	assert.Equal(t, "ORACLE_DRIFT", mcp(p.With("THESIS_ORACLE="+p.Path("lenient"))).answer(`thesis.run()`).Verdict)
}

func TestAnAgentsRunIsSealedHoweverItsCallEnds(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(c *mcpClient, cancel func()){
		"cancelled":  func(_ *mcpClient, cancel func()) { cancel() },
		"terminated": func(c *mcpClient, _ func()) { _ = c.server.Process.Signal(syscall.SIGTERM) },
		"killed":     func(c *mcpClient, _ func()) { _ = c.server.Process.Kill() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harness.WithProfile(t, "workload: {rate: 100}, "+harness.Endless)
			c := mcp(p)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			answered := make(chan struct{})
			go func() {
				defer close(answered)
				_, _ = c.send(ctx, "thesis_exec", map[string]any{"program": `for (;;) try { thesis.run() } catch {}`})
			}()
			c.awaitProgress("in effect")
			started := []int{c.server.Descendant("thesis-script").Pid, c.server.Descendant("-self=n3").Pid}
			end(c, cancel)
			<-answered

			var index *corpus.Index
			require.Eventually(t, func() bool {
				index, _ = corpus.Open(p.Dir).Index()
				return index != nil && len(index.Runs) > 0 && !slices.ContainsFunc(started, stillRuns)
			}, time.Minute, 20*time.Millisecond)
			require.Len(t, index.Runs, 1)
			assert.Equal(t, schema.Inconclusive, index.Runs[0].Verdict)
			assert.Contains(t, index.Runs[0].Reasons, schema.RunInterrupted)
			p.Thesis(0, "runs", "verify")
			if name == "cancelled" {
				assert.True(t, c.exec(`return 1`).OK, "the server goes on")
			}
		})
	}
}

func TestAnAgentsBusyProgramsAreBoundedAndEndWithTheServer(t *testing.T) {
	t.Parallel()
	c := mcp(harness.Golden(t), "--compute", "10m")
	var senders sync.WaitGroup
	defer senders.Wait()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	start := func(ctx context.Context, name string) {
		senders.Go(func() {
			_, _ = c.send(ctx, "thesis_exec",
				map[string]any{"program": `thesis.diagnose({runs: ["` + name + `"]}); for (;;);`})
		})
	}
	first, cancelFirst := context.WithCancel(ctx)
	defer cancelFirst()
	start(first, "w")
	for _, name := range []string{"x", "y", "z"} {
		start(ctx, name)
	}
	for _, name := range []string{"w", "x", "y", "z"} {
		c.awaitProgress(`no run is named "` + name)
	}
	start(ctx, "fifth")
	c.awaitProgress("waiting for another program")
	assert.NotContains(t, c.server.Out.String(), "fifth")
	cancelFirst()
	c.awaitProgress(`no run is named "fifth`)

	pids, err := procfs.Tree(c.server.Process.Pid)
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(pids), 4)
	require.NoError(t, c.server.Process.Kill())
	require.Eventually(t, func() bool { return !slices.ContainsFunc(pids, stillRuns) }, time.Minute, 5*time.Millisecond)
}

// stillRuns is false of a process that has ended, whether or not anything has reaped it.
func stillRuns(pid int) bool {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return len(line) > 0
}
