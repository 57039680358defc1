package verdict

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/judge/evidence"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// promised is a world whose fault lasts from 1s to 2s, which has recovered at 3s, whose load ends at 4s, and which
// is torn down at 9s. It has the promise "p".
type promised struct {
	*sample
	questions []schema.Question
}

func millis(n int64) int64 { return n * int64(time.Millisecond) }

func answerAt(ms int64, answer string) schema.Question {
	return schema.Question{Promise: "p", Asked: millis(ms), Ended: millis(ms + 10), Answer: &answer}
}

func silenceAt(ms int64) schema.Question {
	return schema.Question{Promise: "p", Asked: millis(ms), Ended: millis(ms + 10), Error: "refused"}
}

func withPromise(p schema.Promise, questions ...schema.Question) promised {
	w := promised{passing(), questions}
	p.Name = "p"
	w.World.Promises = []schema.Promise{p}
	for i, ms := range []int64{0, 1000, 1900, 2000, 3000, 4000, 9000} {
		w.Events[i].Time = millis(ms)
	}
	w.Events[1].Message = "proc.kill(n1)"
	return w.and(oracle.Event{Type: oracle.EventPhase, Phase: oracle.PhaseTeardown, Time: millis(9000)})
}

func always500(questions ...schema.Question) promised {
	probe := &schema.Probe{Run: []string{"sum"}, At: "db", Equals: new("500")}
	return withPromise(schema.Promise{Always: probe}, questions...)
}

func drainsIn1s(questions ...schema.Question) promised {
	probe := &schema.Probe{HTTP: "/stats", At: "api:80", Value: "pending", AtMost: "0"}
	return withPromise(schema.Promise{Eventually: probe, Within: time.Second}, questions...)
}

func (w promised) and(events ...oracle.Event) promised {
	w.Events = append(w.Events, events...)
	return w
}

func (w promised) store(t *testing.T) string {
	w.Dir = t.TempDir()
	path := w.LogPath(schema.PromisesLog)
	require.NoError(t, os.Mkdir(filepath.Dir(path), 0o755))
	require.NoError(t, evidence.WriteLines(path, w.questions))
	return path
}

func (w promised) judged(t *testing.T) schema.Result {
	w.store(t)
	return w.decide(t)
}

func story(f schema.Finding) []string {
	told := []string{f.Message}
	for _, step := range f.Witness.Steps {
		told = append(told, step.Text)
	}
	return told
}

func promiseNotes(r schema.Result) (told []string) {
	for _, n := range r.Notes {
		if n.Kind == "promise" || n.Kind == "promise-unanswered" && n.Warning {
			told = append(told, n.Text)
		}
	}
	return told
}

func TestEachConditionOfAnAlwaysPromisesPassIsNeeded(t *testing.T) {
	enough := []schema.Question{answerAt(0, "500"), silenceAt(1500), answerAt(3000, "500.0")}
	r := always500(enough...).judged(t)
	require.Equal(t, schema.Pass, r.Verdict)
	assert.Equal(t, []schema.Property{{Source: "promises", Name: "p", Kind: "always", Status: "held", Held: 2}},
		r.Properties)
	assert.Equal(t, []string{
		`"p" held in 2 answers; 1 question had none.`,
		`"p" had no answer during fault 1, proc.kill(n1), so nothing shows that it held then.`,
	}, promiseNotes(r))
	assert.Len(t, promiseNotes(always500(append(enough, answerAt(1600, "500"))...).judged(t)), 1)

	another := answerAt(3000, "500")
	another.Promise = "q"
	for _, c := range []struct {
		at      int
		instead schema.Question
		says    string
	}{
		{0, silenceAt(0), "no answer before the first fault; of 1 question, the last ended so: refused"},
		{0, answerAt(995, "500"), "no answer before the first fault"},
		{0, answerAt(-50, "500"), "no answer before the first fault"},
		{1, silenceAt(999), "not tried during fault 1"},
		{1, silenceAt(1950), "not tried during fault 1"},
		{2, answerAt(2995, "500"), "no answer after recovery"},
		{2, silenceAt(3000), "no answer after recovery"},
		{2, answerAt(8995, "500"), "no answer after recovery"},
		{2, another, "no answer after recovery"},
	} {
		r := always500(slices.Replace(slices.Clone(enough), c.at, c.at+1, c.instead)...).judged(t)
		require.Equal(t, schema.Inconclusive, r.Verdict, c.says)
		assert.Equal(t, schema.PromiseUnanswered, r.Reasons[0].Code)
		assert.Contains(t, r.Reasons[0].Message, c.says)
		assert.Equal(t, schema.PropertyUndecided, r.Properties[0].Status)
	}
}

func TestAPromiseCannotPassOnALogThatIsMissingOrDamaged(t *testing.T) {
	w := always500(answerAt(0, "500"), answerAt(1500, "500"), answerAt(3000, "500"))
	path := w.store(t)
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, append(whole, "{\"promise\n"...), 0o644))
	assert.Equal(t, schema.EvidenceDamaged, w.decide(t).Reasons[0].Code)

	require.NoError(t, os.Remove(path))
	r := w.decide(t)
	assert.Equal(t, schema.PromiseUnanswered, r.Reasons[0].Code)
	assert.Equal(t, schema.PropertyUnreached, r.Properties[0].Status)
}

func TestAnAnswerThatIsNoNumberNeitherKeepsNorBreaksABound(t *testing.T) {
	bound := schema.Promise{Always: &schema.Probe{Run: []string{"min"}, AtLeast: "0"}}
	for _, w := range []promised{
		withPromise(bound, answerAt(0, "1"), answerAt(1500, ""), answerAt(3000, "1")),
		drainsIn1s(answerAt(5500, "null")),
	} {
		assert.Equal(t, schema.PromiseNoNumber, w.judged(t).Reasons[0].Code)
	}
}

func TestTheControlCatchesAComparisonThatCannotFire(t *testing.T) {
	r := withPromise(schema.Promise{Always: &schema.Probe{Run: []string{"x"}}}).judged(t)
	assert.True(t, slices.ContainsFunc(r.Reasons, func(why schema.Reason) bool {
		return why.Code == schema.ControlMissed
	}))
}

func TestAWrongAnswerTellsItsStory(t *testing.T) {
	r := always500(answerAt(0, "500"), silenceAt(1100), answerAt(1600, "480"), answerAt(1500, "490"),
		answerAt(3000, "500")).judged(t)
	require.Equal(t, schema.Fail, r.Verdict)
	assert.Equal(t, "promises/p", r.Violations[0].String())
	assert.Equal(t, []string{
		`The promise "p" was broken: the answer must always be 500, and was 490.`,
		"The probe runs in db: sum",
		"Before: 1 answer agreed. At 0.010s the last answer was 500. " +
			"Then it had none: of 1 question, the last ended so: refused.",
		"Asked at 1.500s, it answered 490 at 1.510s (thesis-promises.log:4).",
		"In effect then: fault 1, proc.kill(n1).",
		"After: 1 of 2 later answers differed. The next to agree, at 3.010s, was 500. The last, at 3.010s, was 500.",
	}, story(r.Violations[0]))
	assert.Equal(t,
		schema.Property{Source: "promises", Name: "p", Kind: "always", Status: "broken", Held: 2, Broken: 2},
		r.Properties[0])

	first := story(always500(answerAt(0, "")).judged(t).Violations[0])
	assert.Contains(t, first[2], "wrong from its first answer")
	assert.Equal(t, "No fault was in effect, and none had been.", first[4])
	assert.Contains(t, story(always500(answerAt(1950, "1")).judged(t).Violations[0]),
		"In effect then, and being healed: fault 1, proc.kill(n1).")
	assert.Contains(t, story(always500(answerAt(2500, "1")).judged(t).Violations[0]),
		"No fault was in effect. The last to be healed, 500ms before, was fault 1, proc.kill(n1).")
}

func TestAWrongAnswerStandsWhateverBecameOfTheWorld(t *testing.T) {
	for _, code := range []schema.Code{schema.NodeExited, schema.HostDiskFull, schema.NodeKilled} {
		w := always500(answerAt(1500, "1")).and(code.Reason("x").Event())
		without(oracle.EventRecovered)(w.sample)
		assert.Equal(t, schema.Fail, w.judged(t).Verdict, code)
	}
	late := drainsIn1s(answerAt(5000, "1")).and(schema.HostDiskFull.Reason("x").Event())
	assert.Equal(t, schema.Inconclusive, late.judged(t).Verdict, "a full disk can keep work from being done in time")
	assert.Empty(t, always500(answerAt(8995, "1")).judged(t).Violations, "the teardown had begun")
}

func TestAWrongAnswerFromADamagedImageIsNoViolation(t *testing.T) {
	r := always500(answerAt(1500, "1")).and(schema.ImageChanged.Reason("x").Event()).judged(t)
	assert.Equal(t, schema.Inconclusive, r.Verdict)
	assert.Empty(t, r.Violations)
}

func TestAnEventuallyPromiseFailsOnlyOnAnAnswerAfterItsTime(t *testing.T) {
	stall := oracle.Event{Type: oracle.EventStall, Time: millis(4500), Figures: figures{"duration": millis(200)}}
	writes := []oracle.Event{
		{Type: schema.EventFinalWrites, Time: millis(4100)}, {Type: schema.EventFinalWritesEnd, Time: millis(6000)},
	}
	for name, c := range map[string]struct {
		world promised
		want  schema.Verdict
		code  schema.Code
	}{
		"in time":             {drainsIn1s(answerAt(4995, "1"), answerAt(5020, "0")), schema.Pass, ""},
		"late":                {drainsIn1s(answerAt(5000, "1"), answerAt(5020, "0")), schema.Fail, ""},
		"only under the load": {drainsIn1s(answerAt(3995, "0")), schema.Inconclusive, schema.PromiseUnanswered},
		"silent":              {drainsIn1s(silenceAt(6000)), schema.Inconclusive, schema.PromiseUnanswered},
		"silent until after its time": {
			drainsIn1s(silenceAt(4000), answerAt(8000, "0")), schema.Inconclusive, schema.PromiseUnanswered,
		},
		"silent, then in time": {drainsIn1s(silenceAt(4000), answerAt(4900, "0")), schema.Pass, ""},
		"wrong, then silent": {
			drainsIn1s(answerAt(4500, "1"), silenceAt(6000)), schema.Inconclusive, schema.PromiseUnanswered,
		},
		"late by a stall": {
			drainsIn1s(answerAt(5300, "1"), answerAt(5350, "0")).and(stall), schema.Inconclusive, schema.HostStalled,
		},
		"later than a stall explains": {drainsIn1s(answerAt(5400, "1")).and(stall), schema.Fail, ""},
		"while the clients drain": {
			drainsIn1s(answerAt(5500, "1"), answerAt(6900, "1"), answerAt(6950, "0")).and(writes...), schema.Pass, "",
		},
		"late after the drain": {drainsIn1s(answerAt(7000, "1")).and(writes...), schema.Fail, ""},
	} {
		r := c.world.judged(t)
		require.Equal(t, c.want, r.Verdict, name)
		if c.code != "" {
			assert.Equal(t, c.code, r.Reasons[0].Code, name)
		}
	}
	assert.Equal(t, []string{
		`The promise "p" was broken: the answer must be at most 0 within 1s of the load, and was still 2.`,
		`The probe reads "pending" from GET api:80/stats.`,
		"The load ended at 4.000s.",
		"The first answer, at 4.010s, was 3. None agreed in time.",
		"Asked at 5.000s, 1s later, it answered 2 at 5.010s (thesis-promises.log:2).",
		"No fault was in effect. The last to be healed, 3s before, was fault 1, proc.kill(n1).",
	}, story(drainsIn1s(answerAt(4000, "3"), answerAt(5000, "2")).judged(t).Violations[0]))
	assert.Equal(t, schema.PropertyUndecided, drainsIn1s(silenceAt(6000)).judged(t).Properties[0].Status, "it was asked")
}
