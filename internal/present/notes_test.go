package present

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

func TestEachKindOfNoteIsToldByTheWorldThatCountedMost(t *testing.T) {
	twice := func(count int64) schema.Note {
		return schema.Note{Oracle: "set", Note: oracle.Note{Kind: "duplicates", Count: count, Text: fmt.Sprint(count, " twice")}}
	}
	idle := func(service string) schema.Note {
		return schema.Note{Warning: true, Note: oracle.Note{Kind: "idle", Text: service + " was idle"}}
	}
	var told []string
	for _, kind := range Notes([]schema.Outcome{
		{Name: "w1", Verdict: schema.Pass, Notes: []schema.Note{twice(1)}},
		{Name: "w2", Verdict: schema.Pass, Notes: []schema.Note{twice(6), idle("a"), idle("b")}},
		{Name: "w3", Verdict: schema.Pass, Notes: []schema.Note{twice(2)}},
		{Name: "w4", Verdict: schema.Fail, Notes: []schema.Note{twice(9)}},
	}) {
		for _, n := range kind.Notes {
			told = append(told, kind.Where()+": "+Note(n))
		}
	}
	assert.Equal(t, []string{
		"w2: warning: a was idle", "w2: warning: b was idle", "w2, the worst of 3: set: 6 twice",
	}, told)
}
