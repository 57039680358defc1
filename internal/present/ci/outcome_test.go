package ci

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

func TestOnlyRunsThatPassedMakeAnOutcomeAPass(t *testing.T) {
	const pass, fail, inconclusive = schema.Pass, schema.Fail, schema.Inconclusive
	ran := func(v schema.Verdict) []Run {
		return []Run{{Name: "default", RunVerdict: schema.RunVerdict{Verdict: v}}}
	}
	for name, c := range map[string]struct {
		command, want schema.Verdict
		runs          []Run
		suites        []schema.Verdict
	}{
		"a run that passed":       {pass, pass, ran(pass), []schema.Verdict{pass}},
		"a run that failed":       {fail, fail, ran(fail), []schema.Verdict{fail}},
		"a dry run":               {pass, inconclusive, nil, []schema.Verdict{inconclusive}},
		"an error after a pass":   {inconclusive, inconclusive, ran(pass), []schema.Verdict{pass, inconclusive}},
		"exit 0 beside a failure": {pass, fail, ran(fail), []schema.Verdict{fail, pass}},
	} {
		report := Outcome("thesis run", c.command, c.runs, nil)
		var suites []schema.Verdict
		for _, s := range report.Suites {
			suites = append(suites, s.Whole.Verdict)
		}
		assert.Equal(t, c.want, report.Verdict, name)
		assert.Equal(t, c.suites, suites, name)
	}
}

func TestAPassSaysWhatItSawInBothFiles(t *testing.T) {
	world := schema.Outcome{
		Name: "world-0001", Verdict: schema.Pass, Ops: schema.OpCounts{Ok: 102, Fail: 5, Info: 2150},
		Notes: []schema.Note{{Oracle: "set", Note: oracle.Note{Kind: "duplicates", Text: "6 twice\nPASS"}}},
	}
	report := Outcome("thesis run", schema.Pass, []Run{{
		RunVerdict: schema.RunVerdict{Verdict: schema.Pass, Worlds: []schema.Outcome{world}},
		Results:    []schema.Result{{Outcome: world}},
	}}, nil)
	for _, write := range []func() ([]byte, error){report.JUnit, report.Markdown} {
		file, err := write()
		assert.NoError(t, err)
		assert.Contains(t, string(file), "2257 operations (102 succeeded, 5 failed, 2150 unknown)")
		assert.Contains(t, string(file), `world-0001: set: 6 twice\nPASS`)
	}
}
