package diagnose

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/pkg/schema"
)

func put(t *testing.T, path, content string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o666))
}

func world(verdict schema.Verdict, reasons ...schema.Reason) schema.Outcome {
	return schema.Outcome{Verdict: verdict, Reasons: reasons}
}

// seal stores a run whose worlds planned a kill, and in which n1 and n2 logged.
func seal(t *testing.T, c *corpus.Corpus, v schema.RunVerdict) string {
	t.Helper()
	l, err := c.Begin(t.Context(), schema.Run{Profile: v.Profile})
	require.NoError(t, err)
	for i := range v.Worlds {
		name := schema.WorldDir(i + 1)
		v.Worlds[i].Name = name
		require.NoError(t, l.WriteDoc(name+"/world.thesis", schema.World{Schema: schema.WorldSchema, Faults: []schema.Fault{{Kind: "proc.kill"}}}))
		put(t, filepath.Join(l.Dir(), name, "logs", "n1.log"), strings.Repeat("x", 200_000)+"\nport in use\r\nbye")
		put(t, filepath.Join(l.Dir(), name, "logs", "n2.log"), "out of memory\n")
	}
	id, _, err := l.Seal(v)
	require.NoError(t, err)
	return id
}

func diagnose(t *testing.T, c *corpus.Corpus, known string) *Report {
	t.Helper()
	problems, err := parse(t, known)
	require.NoError(t, err)
	r, err := Run(t.Context(), c, problems, nil, corpus.Thorough)
	require.NoError(t, err)
	return r
}

func parse(t *testing.T, text string) (Problems, error) {
	t.Helper()
	dir := t.TempDir()
	put(t, filepath.Join(dir, File), text)
	return Load(dir)
}

func known(id, match string) string {
	return "- {id: " + id + ", title: t, class: host, match: {" + match + "}}\n"
}

func TestEachFieldNarrows(t *testing.T) {
	c := corpus.Open(t.TempDir())
	cut := schema.FaultNoEffect.Reason("no frame")
	cut.Fault = "net.partition"
	seal(t, c, schema.RunVerdict{Profile: "nightly", Worlds: []schema.Outcome{
		world(schema.Inconclusive, schema.WorldNotReady.Reason("n1 is silent").At("n1"), schema.FloorOps.Reason("none")),
		world(schema.Inconclusive, cut),
	}})
	for match, want := range map[string]int{
		"code: world.not_ready":                       1,
		"code: floor.ops":                             0,
		"code: world.not_ready, profile: nightly":     1,
		"code: world.not_ready, profile: night":       0,
		"code: world.not_ready, node: n1":             1,
		"code: world.not_ready, node: n2":             0,
		"code: world.not_ready, message: silent":      1,
		"code: world.not_ready, message: loud":        0,
		"code: world.not_ready, log: '^port in use$'": 1,
		"code: world.not_ready, log: bye":             1,
		"code: world.not_ready, log: memory":          0,
		"code: fault.no_effect, log: memory":          1,
		"code: world.not_ready, fault: proc.kill":     1,
		"code: world.not_ready, fault: net.partition": 0,
		"code: fault.no_effect, fault: net.partition": 1,
		"code: fault.no_effect, fault: proc.kill":     0,
	} {
		require.Equal(t, want, diagnose(t, c, known("p", match)).Known[0].Outcomes, match)
	}
}

func TestPastingEachEntryAttributesEverything(t *testing.T) {
	c := corpus.Open(t.TempDir())
	require.Equal(t, schema.CorpusEmpty, schema.ReasonOf(diagnose(t, c, "").Err(), "").Code)
	slow := world(schema.Inconclusive, schema.WorldNotReady.Reason("slow").At("n1"))
	narrowed, budget := schema.RunNarrowed.Reason("--worlds"), schema.RunBudget.Reason("late")
	seal(t, c, schema.RunVerdict{Verdict: schema.Pass, Worlds: []schema.Outcome{world(schema.Pass)}})
	seal(t, c, schema.RunVerdict{Reasons: []schema.Reason{narrowed}, Worlds: []schema.Outcome{world(schema.Pass)}})
	seal(t, c, schema.RunVerdict{Worlds: []schema.Outcome{world(schema.Inconclusive, schema.RunInterrupted.Reason("^C"))}})
	live, err := c.Begin(t.Context(), schema.Run{})
	require.NoError(t, err)
	r := diagnose(t, c, "")
	require.NoError(t, r.Err())
	require.Equal(t, []int{3, 1, 2}, []int{r.Runs, r.Live, len(r.Outcomes)})

	// Neither a FAIL nor a narrowing explains the world beside it.
	const odd = "no: #1"
	seal(t, c, schema.RunVerdict{Profile: odd, Verdict: schema.Fail, Worlds: []schema.Outcome{world(schema.Fail), slow}})
	last := seal(t, c, schema.RunVerdict{Profile: odd, Reasons: []schema.Reason{narrowed}, Worlds: []schema.Outcome{slow}})
	seal(t, c, schema.RunVerdict{Verdict: schema.BudgetExhausted, Reasons: []schema.Reason{budget}, Worlds: []schema.Outcome{world(schema.BudgetExhausted, budget)}})
	seal(t, c, schema.RunVerdict{})
	damaged := seal(t, c, schema.RunVerdict{Verdict: schema.Pass, Worlds: []schema.Outcome{world(schema.Pass)}})
	put(t, filepath.Join(c.Dir(), damaged, "world-0001", "logs", "n2.log.zst"), "rot")
	require.NoError(t, os.CopyFS(filepath.Join(c.Dir(), ".live", "0123456789abcdef"), os.DirFS(live.Dir())))

	r = diagnose(t, c, "")
	require.EqualError(t, r.Err(), "no known cause for 6 of 9 outcomes")
	var codes []schema.Code
	var pasted string
	for _, g := range r.Unattributed {
		codes, pasted = append(codes, g.Signature.Code), pasted+g.Entry
	}
	require.Equal(t, []schema.Code{schema.WorldNotReady, schema.RunBudget, schema.InternalError, schema.EvidenceDamaged, schema.RunAbandoned}, codes)
	require.Equal(t, last+"/world-0001", r.Unattributed[0].Example.Name())
	r = diagnose(t, c, pasted)
	require.NoError(t, r.Err())
	require.Empty(t, r.Ambiguous())
	require.Len(t, diagnose(t, c, pasted+known("wide", "code: world.not_ready")).Ambiguous(), 2)
	_, _, err = live.Seal(schema.RunVerdict{})
	require.NoError(t, err)
}

func TestKnownDamageExcusesNoOther(t *testing.T) {
	c := corpus.Open(t.TempDir())
	id := seal(t, c, schema.RunVerdict{Verdict: schema.Pass, Worlds: []schema.Outcome{world(schema.Pass)}})
	first := known("rot", "code: evidence.damaged, message: n1.log")
	put(t, filepath.Join(c.Dir(), id, "world-0001", "logs", "n1.log.zst"), "rot")
	require.NoError(t, diagnose(t, c, first).Err())

	put(t, filepath.Join(c.Dir(), id, "world-0001", "logs", "n2.log.zst"), "rot")
	r := diagnose(t, c, first)
	require.Error(t, r.Err())
	require.Contains(t, r.Unattributed[0].Example.Reason.Message, "n2.log")
	require.NoError(t, diagnose(t, c, first+known("more", "code: evidence.damaged, message: n2.log")).Err())
}

func TestARunWhoseCauseIsInItsLogsMayNotBeSlimmed(t *testing.T) {
	c := corpus.Open(t.TempDir())
	e, err := c.Resolve(seal(t, c, schema.RunVerdict{Worlds: []schema.Outcome{world(schema.Inconclusive, schema.FloorOps.Reason("few"))}}))
	require.NoError(t, err)
	problems, err := parse(t, known("oom", "code: floor.ops, log: memory"))
	require.NoError(t, err)
	b, damage := c.Examine(e, corpus.Thorough)
	require.True(t, problems.Attributed(e, b, damage, false))
	require.False(t, problems.Attributed(e, b, damage, true))
}

func TestBadEntriesAreRefusedByLine(t *testing.T) {
	for text, want := range map[string]string{
		"\n- {id: a, title: t, class: c}":                       `:2: the entry "a" has no match.code, so it is a catch-all`,
		"- {id: a, title: t, class: c, match: }":                "catch-all",
		known("a", "log: boom"):                                 "catch-all",
		known("a", "code: ''"):                                  "catch-all",
		known("a", "code: '*'"):                                 "unknown reason code",
		known("a", "code: flor.ops"):                            `did you mean "floor.ops"`,
		known("a", "code: [floor.ops, run.budget]"):             "expected a single value",
		known("a", "code: floor.ops, nod: n1"):                  `did you mean "node"`,
		known("a", "code: floor.ops, node: ''"):                 "node is empty",
		known("a", "code: floor.ops, code: run.budget"):         "given twice",
		known("a", "code: floor.ops, log: '('"):                 "missing closing )",
		known("a", "code: floor.ops, log: '.*'"):                "narrows nothing",
		strings.Repeat(known("a", "code: floor.ops"), 2):        `:2: the id "a" is used twice`,
		"- {id: a, class: c, match: {code: floor.ops}}":         "no title",
		"- {id: a, title: t, match: {code: floor.ops}}":         "no class",
		"- {title: t, class: c, match: {code: floor.ops}}":      "no id",
		"- {id: a, title: t, class: c, match: world.not_ready}": "expected keys and values",
		"problems: []": "expected a list",
		"- id: [":      "yaml:1",
	} {
		_, err := parse(t, text)
		require.ErrorContains(t, err, want, text)
		require.Equal(t, schema.ConfigInvalid, schema.ReasonOf(err, "").Code)
	}
}

func TestTheFileReadsAsPeopleSaveIt(t *testing.T) {
	const clean = "# ours\n- &a\n  id: 12\n  title: café\n  class: host\n  match:\n    code: floor.ops\n- {id: b, title: t, class: c, ledger: 7, match: {code: run.budget}}\n"
	want, err := parse(t, clean)
	require.NoError(t, err)
	require.Len(t, want, 2)
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, text := range []string{"\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), string(wide)} {
		got, err := parse(t, text)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}
