package corpus

import (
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
			w.Verdict, w.Violations = schema.Fail, []schema.Finding{{Bug: schema.Bug{Oracle: "linearizable-kv", Class: s.class}}}
		case 'I':
			w.Verdict, w.Reasons = schema.Inconclusive, []schema.Reason{schema.FaultNoEffect.Reason("no frame was dropped")}
		}
		if err := writeWorld(l, w); err != nil {
			l.claim.release()
			return nil, v, err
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
