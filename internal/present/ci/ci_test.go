package ci

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

var markup = []string{
	`</failure></testcase><testcase name="forged">`, "]]> &amp; <!--", "<script>alert(1)</script>", "a | b \\| c \\",
	"x` [link](https://example.invalid) `x", "``` ![image](x) @someone #1 www.example.invalid", "x\n```\n## ✅ PASS\n````\n# title",
	"x\r```\r# title", "\x00\x1b[2J\xff\ufffe", strings.Repeat("`é", 40_000),
}

func saying(text string, v schema.Verdict) Report {
	c := Case{Name: text, Verdict: v, Cause: text, Message: text, Detail: text}
	s := Suite{Name: text, Properties: []schema.Param{{Name: "profile", Value: text}}, Worlds: []Case{c}, Whole: c}
	return Report{Command: "thesis run", Verdict: v, Suites: []Suite{s, s}}
}

func parsed(t *testing.T, r Report) (doc testSuites) {
	data, err := r.JUnit()
	require.NoError(t, err)
	require.NoError(t, xml.Unmarshal(data, &doc))
	assert.True(t, text.IsCIReport(data))
	return doc
}

// tagsOf lists the elements that GitHub's dialect makes of some Markdown.
func tagsOf(t *testing.T, markdown []byte) []string {
	var page bytes.Buffer
	require.NoError(t, goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe())).Convert(markdown, &page))
	return regexp.MustCompile(`<[^ >]+`).FindAllString(page.String(), -1)
}

func summary(t *testing.T, r Report) []byte {
	data, err := r.Markdown()
	require.NoError(t, err)
	assert.True(t, text.IsCIReport(data))
	return data
}

func TestOnlyAPassIsGreen(t *testing.T) {
	for v, want := range map[schema.Verdict]counts{
		schema.Pass: {4, 0, 0, 0}, schema.Fail: {4, 4, 0, 0},
		schema.Inconclusive: {4, 0, 4, 0}, schema.BudgetExhausted: {4, 0, 4, 0}, schema.OracleDrift: {4, 0, 4, 0}, schema.ConfigError: {4, 0, 4, 0},
	} {
		doc := parsed(t, saying("text", v))
		assert.Equal(t, want, doc.counts, v)
		assert.Equal(t, want.Failures > 0, doc.Suites[0].Cases[0].Failure != nil, v)
		assert.Equal(t, want.Errors > 0, doc.Suites[0].Cases[0].Error != nil, v)
		assert.Equal(t, v == schema.Pass, bytes.Contains(summary(t, saying("text", v)), []byte("✅")), v)
	}
}

func TestTextStaysText(t *testing.T) {
	plain := tagsOf(t, summary(t, saying("text", schema.Fail)))
	require.Contains(t, plain, "<table")
	for _, text := range markup {
		assert.Equal(t, plain, tagsOf(t, summary(t, saying(text, schema.Fail))), "%.80q", text)
		assert.Len(t, parsed(t, saying(text, schema.Fail)).Suites[0].Cases, 2, "%.80q", text)
	}
	assert.Equal(t, markup[0], parsed(t, saying(markup[0], schema.Fail)).Suites[0].Cases[0].Failure.Detail)
	pasted := bytes.ReplaceAll(summary(t, saying("word", schema.Fail)), []byte("word"), []byte(markup[4]))
	assert.Contains(t, tagsOf(t, pasted), "<a", "the check can fire")
}

func TestALargeSummaryKeepsWhatFailed(t *testing.T) {
	long := Case{Verdict: schema.Inconclusive, Detail: strings.Repeat("a long line\n", 10_000)}
	r := Report{Command: "thesis regress", Verdict: schema.Fail, Suites: slices.Repeat([]Suite{{Whole: long}}, 100)}
	last := Suite{Name: "last", Whole: Case{Verdict: schema.Fail}}
	for i := range 5000 {
		last.Worlds = append(last.Worlds, Case{Name: fmt.Sprint(i), Verdict: schema.Pass})
	}
	last.Worlds[4999].Verdict = schema.Fail
	r.Suites = append(r.Suites, last)
	page := string(summary(t, r))
	assert.Less(t, len(page), 1<<20)
	assert.Contains(t, page, "| `4999` | ❌ FAIL")
	assert.Contains(t, page, "leaves out 4970 of 5000 worlds")
	assert.Contains(t, page, "There is no room for")
	assert.False(t, text.IsCIReport([]byte("## Notes\n")))
}
