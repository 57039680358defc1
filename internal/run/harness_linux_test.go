package run

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/oracle/builtin"
	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/project/lock"
	"github.com/thesis/thesis/internal/testenv/fake"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// Only the backend is fake here: the project, the lock, the oracle and the bundle are real.

const oracleArgument = "serve-as-oracle"

func TestMain(m *testing.M) {
	child.Play(child.Reaper)
	if len(os.Args) == 2 && os.Args[1] == oracleArgument {
		if err := oracle.Serve(os.Stdin, os.Stdout, builtin.Judge); err != nil {
			panic(err)
		}
		return
	}
	m.Run()
}

const projectFile = `version: 1
nodes: [n1]
client: {type: etcd, port: 2379}
workload: {mix: {read: 1, write: 1}}
oracles: [linearizable-kv]
limits: {worlds: 3, min_free_disk: 1MB}
profiles: {default: {faults: [], worlds: 3}}
`

// bench is a locked project of three worlds, and a run of it that a test may alter before it starts.
type bench struct {
	fake.Launcher
	Options
	request Request
	// asked is --worlds.
	asked int

	t       *testing.T
	began   time.Time
	mu      sync.Mutex
	ends    []string
	endedAt []time.Duration
	notes   []string
}

// newBench takes what the agent of each world does, by its number. The last is also for all further worlds.
func newBench(t *testing.T, agents ...func(*fake.Agent) error) *bench {
	// The corpus pools its compressors, whose channels must not pass from one synctest bubble to the next.
	// Two collections empty a pool.
	t.Cleanup(func() { runtime.GC(); runtime.GC() })
	dir := t.TempDir()
	self, err := os.Executable()
	require.NoError(t, err)
	for name, text := range map[string]string{
		"thesis.yaml":  projectFile,
		"compose.yaml": "services: {n1: {image: none, x-thesis: {program: ./oracle}}}",
		// A run hashes and copies its oracle, which for this binary would take long.
		"oracle": fmt.Sprintf("#!/bin/sh\nGORACE=atexit_sleep_ms=0 exec '%s' %s\n", self, oracleArgument),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755))
	}
	t.Setenv("THESIS_ORACLE", filepath.Join(dir, "oracle"))
	p, err := project.Load(dir)
	require.NoError(t, err)
	snapshot, err := lock.Take(p)
	require.NoError(t, err)
	require.NoError(t, lock.Write(dir, snapshot.Relock(schema.Lock{}, "test")))

	b := &bench{t: t, request: Request{Dir: dir, Profile: "default", Backend: "embedded"}}
	b.Options = Options{Command: "run", Budget: 24 * time.Hour, Observer: b}
	b.World = func(a *fake.Agent) error {
		for i, agent := range agents {
			if a.Spec.Name == schema.WorldDir(i+1) {
				return agent(a)
			}
		}
		return agents[len(agents)-1](a)
	}
	return b
}

func (b *bench) start() (*Run, []schema.World) {
	test, err := Prepare(b.t.Context(), b.request)
	require.NoError(b.t, err)
	test.backend = b.Definition()
	worlds, err := test.Worlds(b.Seed, b.asked)
	require.NoError(b.t, err)
	if b.Shard == nil {
		b.Planned = len(worlds)
	}
	r, err := test.Start(b.t.Context(), b.Options)
	require.NoError(b.t, err)
	b.began = time.Now()
	return r, worlds[:b.Planned]
}

func (b *bench) seal(r *Run) *Sealed {
	sealed, err := r.Seal()
	require.NoError(b.t, err)
	return sealed
}

func (b *bench) play(ctx context.Context) *Sealed {
	r, worlds := b.start()
	r.PlayAll(ctx, worlds)
	return b.seal(r)
}

// expect takes the run's verdict and each world's, with their reasons' codes. A world's begins with when it ended.
func (b *bench) expect(s *Sealed, exit int, run string, worlds ...string) {
	b.t.Helper()
	require.Equal(b.t, worlds, b.ends)
	require.Equal(b.t, run, verdictAndCodes(s.Verdict, s.Reasons))
	require.Equal(b.t, exit, s.ExitCode)
	require.Len(b.t, s.Worlds, len(worlds))
}

func verdictAndCodes(v schema.Verdict, reasons []schema.Reason) string {
	words := []string{fmt.Sprint(v)}
	for _, why := range reasons {
		words = append(words, string(why.Code))
	}
	return strings.Join(words, " ")
}

func (*bench) Event(string, oracle.Event)   {}
func (*bench) Record(string, oracle.Record) {}

func (b *bench) Note(text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.notes = append(b.notes, text)
}

func (b *bench) Result(r schema.Result) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ends = append(b.ends, fmt.Sprint(time.Since(b.began), " ", verdictAndCodes(r.Verdict, r.Reasons)))
	b.endedAt = append(b.endedAt, time.Since(b.began))
}

func perform(a *fake.Agent, f, value string, final bool) {
	r := oracle.Record{Type: oracle.Invoke, F: f, Key: "k", Node: "n1", Final: final}
	if f == "write" {
		r.Value = json.RawMessage(value)
	}
	a.Record(r)
	r.Type, r.Value = oracle.Ok, json.RawMessage(value)
	a.Record(r)
}

// beginLoad boots, writes 1 and then 2, and reads a value.
func beginLoad(a *fake.Agent, read string) {
	a.Phase(oracle.PhaseBoot)
	a.Event(oracle.Event{Type: oracle.EventReady})
	a.Phase(oracle.PhaseLoad)
	perform(a, "write", "1", false)
	perform(a, "write", "2", false)
	perform(a, "read", read, false)
	a.Phase(oracle.PhaseRecover)
}

// finish ends a world a minute later, unless it is told to stop before.
func finish(a *fake.Agent) error {
	if a.Work(time.Minute) {
		a.Event(oracle.Event{Type: oracle.EventRecovered})
		a.Phase(oracle.PhaseFinal)
		perform(a, "read", "2", true)
	}
	a.Phase(oracle.PhaseTeardown)
	return nil
}

func correct(a *fake.Agent) error { beginLoad(a, "2"); return finish(a) }

func stale(a *fake.Agent) error { beginLoad(a, "1"); return finish(a) }

func neverReady(a *fake.Agent) error {
	a.Phase(oracle.PhaseBoot)
	a.Work(time.Minute)
	a.Problem(schema.WorldNotReady.Reason("n1 is not running"))
	return nil
}
