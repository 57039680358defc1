package corpus

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/schema"
)

// sample describes a run to seal. Each letter of worlds is one: Pass, Fail or Inconclusive.
type sample struct {
	worlds  string
	profile string
	age     time.Duration
	class   string
	system  string
	command string
}

// write fills a live folder as the runner does, and returns the verdict to seal.
func (s sample) write(c *Corpus) (*Live, schema.RunVerdict, error) {
	system := schema.System{Digest: schema.Sum([]byte(s.system))}
	if s.command == "" {
		s.command = "run"
	}
	l, err := c.Begin(context.Background(), schema.Run{
		Started: time.Now().Add(-s.age), Command: s.command, Profile: s.profile, Planned: len(s.worlds), System: system,
	})
	if err != nil {
		return nil, schema.RunVerdict{}, err
	}
	v := schema.RunVerdict{Verdict: schema.Pass, Profile: s.profile, Planned: len(s.worlds), System: system}
	for i, letter := range s.worlds {
		w := schema.Outcome{Name: schema.WorldDir(i + 1), World: schema.Sum([]byte{byte(i)}), Verdict: schema.Pass}
		switch letter {
		case 'F':
			w.Verdict, w.Violations = schema.Fail,
				[]schema.Finding{{Bug: schema.Bug{Oracle: "linearizable-kv", Class: s.class}}}
		case 'I':
			w.Verdict, w.Reasons = schema.Inconclusive,
				[]schema.Reason{schema.FaultNoEffect.Reason("no frame was dropped")}
		}
		if err := writeWorld(l, w); err != nil {
			l.claim.release()
			return nil, v, failed("writing a world", err)
		}
		v.Verdict, v.Worlds = schema.Worst(v.Verdict, w.Verdict), append(v.Worlds, w)
	}
	return l, v, nil
}

func writeWorld(l *Live, w schema.Outcome) error {
	if err := l.WriteDoc(w.Name+"/world.thesis", schema.World{Schema: schema.WorldSchema, Seed: 7}); err != nil {
		return err
	}
	for _, name := range []string{"history.jsonl", "logs/n1.log"} {
		path := filepath.Join(l.Dir(), w.Name, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(contentOf(name)), 0o666); err != nil {
			return err
		}
	}
	return l.WriteDoc(w.Name+"/result.json", schema.Result{Schema: schema.ResultSchema, Outcome: w})
}

func contentOf(name string) string { return strings.Repeat(fmt.Sprintf("a line of %s\n", name), 100) }

func seal(t *testing.T, c *Corpus, s sample) string {
	t.Helper()
	l, v, err := s.write(c)
	require.NoError(t, err)
	id, _, err := l.Seal(v)
	require.NoError(t, err)
	return id
}

func index(t *testing.T, c *Corpus) *Index {
	t.Helper()
	x, err := c.Index()
	require.NoError(t, err)
	return x
}

func entry(t *testing.T, c *Corpus, name string) Entry {
	t.Helper()
	e, err := index(t, c).Resolve(name)
	require.NoError(t, err)
	return e
}

func requireCode(t *testing.T, want schema.Code, err error, mentions ...string) {
	t.Helper()
	require.Error(t, err)
	require.Equal(t, want, schema.ReasonOf(err, "none").Code, err)
	for _, text := range mentions {
		require.ErrorContains(t, err, text)
	}
}

func put(t *testing.T, path, content string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o666))
}

// own runs do as the corpus's Owner.
func own(c *Corpus, do func(*Owner) error) error {
	o, err := c.Own(context.Background(), nil)
	if err != nil {
		return err
	}
	defer o.Release()
	return do(o)
}

// soundTrials stands for a project that has no known problems.
func soundTrials(e Entry, _ *Bundle, damage []Damage, _ bool) bool {
	return len(damage) == 0 && e.Verdict.IsTrial()
}

func prune(c *Corpus, p Policy) (plan *Plan, err error) {
	err = own(c, func(o *Owner) error {
		if plan, err = o.PlanPrune(context.Background(), p, time.Now(), soundTrials); err != nil {
			return err
		}
		return o.Prune(context.Background(), plan)
	})
	return plan, err
}

func sweep(c *Corpus) error {
	return own(c, func(o *Owner) error {
		plan, err := o.PlanSweep(context.Background())
		if err != nil {
			return err
		}
		return o.Sweep(context.Background(), plan)
	})
}

func restore(c *Corpus, name string) error {
	return own(c, func(o *Owner) error {
		plan, err := o.PlanRestore(name)
		if err != nil {
			return err
		}
		return o.Restore(plan[0])
	})
}

func clean(c *Corpus) error {
	return own(c, func(o *Owner) error {
		attempts, err := o.Attempts()
		if err != nil {
			return err
		}
		for _, a := range attempts {
			if a.State != Abandoned {
				continue
			}
			if _, err := o.SealAbandoned(a); err != nil {
				return err
			}
		}
		_, err = o.RemoveLeftovers()
		return err
	})
}

func importBytes(c *Corpus, archive []byte) (result ImportResult, err error) {
	_, result, err = c.Import(context.Background(), bytes.NewReader(archive), DefaultImportLimit, nil)
	return result, err
}

func export(t *testing.T, c *Corpus, id string) []byte {
	t.Helper()
	b, err := c.Bundle(id)
	require.NoError(t, err)
	var archive bytes.Buffer
	require.NoError(t, b.Export(&archive))
	return archive.Bytes()
}

func mustPrune(t *testing.T, c *Corpus, p Policy) *Plan {
	t.Helper()
	plan, err := prune(c, p)
	require.NoError(t, err)
	return plan
}

// requireWhole checks that a run is stored, verifies, and gives its history back.
func requireWhole(t *testing.T, c *Corpus, id string) {
	t.Helper()
	b, damage := c.Examine(entry(t, c, id), Thorough)
	require.Empty(t, damage)
	history, err := b.ReadFile("world-0001/history.jsonl")
	require.NoError(t, err)
	require.Equal(t, contentOf("history.jsonl"), string(history))
}

func names(t *testing.T, dir string) []string {
	t.Helper()
	entries, err := readDir(dir)
	require.NoError(t, err)
	var names []string
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

func runOne(c *Corpus) error {
	l, v, err := sample{worlds: "P"}.write(c)
	if err == nil {
		_, _, err = l.Seal(v)
	}
	return err
}

func abandon(c *Corpus) error {
	l, _, err := sample{worlds: "P"}.write(c)
	if err == nil {
		l.claim.release()
	}
	return err
}
