//go:build unix

package release

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/testenv/browser"
	"github.com/thesis/thesis/test/harness"
)

func TestReportsOfRealRunsInABrowser(t *testing.T) {
	t.Parallel()
	program := testenv.NeedProgram(t, "chromium")
	p := harness.WithProfile(t,
		"worlds: 1, duration: 2500ms, workload: {rate: 300}, faults: ['net.partition(role:leader)@300ms..2300ms']")
	p.Run(0)
	p.Thesis(0, "report", "-o", "pass.html")
	p.With("KV_BUG=no-such-bug").Run(2)
	p.Thesis(0, "report", "-o", "inconclusive.html")
	out := p.With("KV_BUG=stale-lease").Thesis(1, "run", "--worlds", "3").Out.String()
	_, advice, advised := strings.Cut(out, "to see it drawn: thesis ")
	require.True(t, advised, out)
	p.Thesis(0, append(strings.Fields(advice), "-o", "fail.html")...)

	b, err := browser.Start(t.Context(), program)
	require.NoError(t, err)
	defer b.Close()
	ask := func(expression string) (answer string) {
		t.Helper()
		require.NoError(t, b.Eval("String("+expression+")", &answer))
		return answer
	}
	open := func(file string, says ...string) {
		t.Helper()
		require.NoError(t, b.Open(p.Path(file)))
		require.NoError(t, b.Until(`document.querySelector(".row")`))
		for _, text := range says {
			assert.Contains(t, ask("document.body.innerText"), text)
		}
	}
	quiet := func() {
		t.Helper()
		assert.Empty(t, b.Errors)
		assert.Empty(t, b.Requests)
	}

	open("pass.html", "✓ PASS Every world earned its PASS", "How the PASS was earned", "frames dropped", "Throughput",
		"Latency", "is cut off from", "thesis replay r_")
	assert.Equal(t, "4", ask(`document.querySelectorAll("td.cut").length`))
	assert.Contains(t, ask("document.body.innerText"), "links cut 4", "the table agrees with what was measured")
	quiet()

	open("inconclusive.html", "? INCONCLUSIVE Nothing is proven", "no-such-bug", "Try:", "no operation was invoked")
	quiet()

	open("fail.html", "✕ FAIL", "stale-read", "✕ stale", "finished before")
	const atRow, inView = `document.activeElement.matches(".row.witness")`,
		`(box => document.activeElement.contains(document.elementFromPoint(box.x + 20, ` +
			`box.y + 5)))(document.activeElement.getBoundingClientRect())`
	invoke := strings.TrimPrefix(ask(`document.querySelector("a:has(.blamed)").dataset.mark`), "op:")
	require.NoError(t, b.Click("a:has(.blamed)"))
	require.NoError(t, b.Until(atRow))
	assert.Regexp(t, `begins read k\d+ → \w+ \(#`+invoke+` ok at n\d\)`, ask("document.activeElement.textContent"))
	assert.Equal(t, "true", ask(inView))
	assert.Regexp(t, `n\d:\d+.*leader in term`, ask(`document.activeElement.parentElement.textContent`),
		"the nodes' own lines are around it")
	quiet()

	open("fail.html")
	require.NoError(t, b.Press("Tab", "Tab", "Tab"))
	first := ask("document.activeElement.dataset.mark")
	require.Regexp(t, `^op:\d+$`, first, "the witness is three keys away")
	require.NoError(t, b.Press("Enter"))
	require.NoError(t, b.Until(atRow))
	assert.Contains(t, ask("document.activeElement.textContent"), "(#"+first[len("op:"):]+" ")
	require.NoError(t, b.Press(strings.Split("/took effect", "")...))
	assert.Regexp(t, `^[\d.]+sthesisfault 1 took effect on n\d: net.partition[^ ]*$`,
		ask(`document.querySelector(".world[open] .rows").textContent`))
	require.NoError(t, b.Press("Tab", "Escape"))
	assert.Equal(t, first, ask("document.activeElement.dataset.mark"))
	quiet()

	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	p.Write("noisy.html",
		`<img src="`+server.URL+`/seen"><script>console.error("logged"); throw new Error("thrown")</script>`)
	require.NoError(t, b.Open(p.Path("noisy.html")))
	assert.Equal(t, []string{server.URL + "/seen"}, b.Requests, "a request would be noticed")
	assert.Regexp(t, "logged.*thrown", strings.Join(b.Errors, " "), "and so would an error")
}
