//go:build unix

package html

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/testenv/browser"
	"github.com/thesis/thesis/internal/testenv/forge"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// hostile tries to leave a script, a title, a comment and an attribute, and to
// command a terminal. shown is how its end must read.
const (
	hostile = `</script></title></text>--><u id=x>"'><img src=x onerror=alert(1)>{{.}}` + "\x1b[2J\u202e"
	shown   = `<u id=x>"'><img src=x onerror=alert(1)>{{.}}\x1b[2J\u202e`
)

func hostileWorld() forge.World {
	value, _ := json.Marshal(hostile)
	txn := fmt.Appendf(nil, `[["append",%s,%s]]`, value, value)
	reason := schema.Reason{Code: hostile, Message: hostile, Hint: hostile, Node: hostile, LogTail: []string{hostile}}
	event := oracle.Event{Time: 5, Type: hostile, Service: hostile, Message: hostile, Figures: map[string]int64{"line": 1}}
	const service = `"><u id=x>`
	return forge.World{
		Plan: &schema.World{
			Nodes: []schema.Node{{Name: hostile}}, Env: []schema.Param{{Name: hostile, Value: hostile}}, Client: schema.Client{Type: hostile},
			Scenario: &schema.Scenario{File: hostile, Source: hostile},
		},
		Events: []oracle.Event{
			{Type: oracle.EventStart, Service: hostile}, {Type: oracle.EventStart, Service: "n2"}, {Type: oracle.EventPhase, Phase: oracle.PhaseLoad},
			{Time: 1, Type: oracle.EventRole, Service: hostile, Message: hostile}, event, {Time: 100, Type: oracle.EventEnd},
		},
		History: forge.Text(fmt.Sprintf(`{"process":0,"type":"invoke","f":%[1]s}`+"\n"+`{"process":0,"time":9,"type":"info","node":%[1]s,"error":%[1]s}`, value)),
		Logs:    map[string]func(io.Writer){service: forge.Text("log " + hostile + "\xff\x00\n")},
		Result: schema.Result{
			Checks: []schema.Check{{Name: hostile, Detail: hostile, Figures: map[string]int64{hostile: 1}}},
			Faults: []schema.RealizedFault{
				{Kind: hostile, Spec: hostile, Services: []string{hostile}, Start: 1, To: 9},
				{Kind: "net.partition", Spec: "net.partition(n1)", Services: []string{hostile}, Start: 1, To: 9},
			},
			Outcome: schema.Outcome{Verdict: schema.Fail, Reasons: []schema.Reason{reason}, Violations: []schema.Finding{{
				Bug: schema.Bug{Oracle: hostile, Class: hostile}, Message: hostile,
				Witness: oracle.Witness{
					Ops: []oracle.Op{
						{Invoke: 0, Return: 1, End: 2, Type: oracle.Ok, F: hostile, Key: hostile, Value: value, Node: hostile, Error: hostile},
						{Invoke: 2, Return: 3, Start: 3, End: 4, Type: hostile, F: "txn", Value: txn},
					},
					Events: []oracle.Event{event}, Lines: []oracle.LogLine{{Service: service, Line: 1, Text: hostile}},
					Steps: []oracle.Step{{Text: hostile, Edge: &oracle.Edge{From: 0, To: 2, Kind: hostile}}},
				},
			}}},
		},
	}
}

type tab struct {
	*browser.Browser
	t *testing.T
}

func (b tab) show(p page) {
	b.t.Helper()
	file := filepath.Join(b.t.TempDir(), "report.html")
	require.NoError(b.t, os.WriteFile(file, []byte(p), 0o644))
	require.NoError(b.t, b.Open(file))
}

func (b tab) ask(expression string) (answer string) {
	b.t.Helper()
	require.NoError(b.t, b.Eval("String("+expression+")", &answer))
	return answer
}

func (b tab) quiet() {
	b.t.Helper()
	assert.Empty(b.t, b.Errors)
	assert.Empty(b.t, b.Requests)
}

func TestInABrowser(t *testing.T) {
	t.Parallel()
	chromium, err := browser.Start(t.Context(), testenv.NeedProgram(t, "chromium"))
	require.NoError(t, err)
	defer chromium.Close()
	for name, test := range map[string]func(*testing.T, tab){
		"hostile text stays text": hostileText, "the policy stops what is injected": injection,
		"long logs are paged and searched": longLogs, "both themes": themes, "no script is needed": noScript,
	} {
		t.Run(name, func(t *testing.T) { test(t, tab{chromium, t}) })
	}
}

func hostileText(t *testing.T, b tab) {
	run := schema.Run{
		Command: hostile, Profile: hostile, Narrowed: []string{hostile}, Host: schema.Host{Kernel: hostile}, Thesis: schema.Build{Version: hostile},
		System: schema.System{Backend: hostile, Services: []schema.ServiceDigest{{Name: hostile, Source: hostile}}},
	}
	bundle := sealed(t, run, hostileWorld())
	all, err := Corpus(t.Context(), corpus.Open(filepath.Join(bundle.Dir, "..", "..", "..")))
	require.NoError(t, err)
	damaged, err := Run(t.Context(), hostile+"\xff", nil, []corpus.Damage{{Path: hostile + "\xff", Kind: corpus.Extra}}, "")
	require.NoError(t, err)
	f := hostileWorld().Result.Violations[0]
	checked, err := Check(Checked{
		Name: hostile + "\xff", Path: filepath.Join(bundle.Dir, "world-0001", "history.jsonl.zst"), Command: []string{hostile}, Memory: 1 << 30,
		Verdict: schema.Fail, Finding: oracle.Finding{Class: hostile, Message: hostile, Witness: &f.Witness},
	})
	require.NoError(t, err)

	for _, p := range []page{page(all.HTML), page(damaged.HTML), page(checked.HTML), pageOf(t, bundle, "")} {
		assert.True(t, utf8.ValidString(string(p)))
		assert.False(t, strings.ContainsAny(string(p), "\x00\x1b\u202e"))
		b.show(p)
		assert.Equal(t, "0 1", b.ask(`document.querySelectorAll("u, img, #x, [onerror]").length + " " + document.scripts.length`))
		assert.Contains(t, b.ask(`document.body.innerText`), shown)
		b.quiet()
	}
	for _, mark := range []string{"op:2", "event:", "line:"} {
		require.NoError(t, b.Click(fmt.Sprintf(`.finding a[data-mark^=%q]`, mark)))
		require.NoError(t, b.Until(`document.activeElement.matches(".row.witness")`))
	}
	assert.Contains(t, b.ask(`document.activeElement.textContent`), shown+`\xff\x00`)
	assert.Equal(t, "0", b.ask(`document.querySelectorAll("u, img, #x").length`))
	b.quiet()
}

// injection supposes that escaping had failed. Without the policy, the same page
// shows that a request and a script would have been noticed.
func injection(t *testing.T, b tab) {
	var asked atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { asked.Add(1) }))
	defer server.Close()
	injected := strings.Replace(string(drawn(t, passing())), "<main>", `<main><img src="`+server.URL+`"><script>window.ran = true</script>`, 1)

	b.show(page(injected))
	assert.Equal(t, "undefined", b.ask("window.ran"))
	assert.Zero(t, asked.Load())
	assert.NotEmpty(t, b.Errors)

	b.show(page(strings.Replace(injected, "Content-Security-Policy", "nothing", 1)))
	assert.Equal(t, "true", b.ask("window.ran"))
	assert.NotZero(t, asked.Load())
}

func longLogs(t *testing.T, b tab) {
	b.show(drawn(t, append([]forge.World{forge.Busy(120, 3000), forge.Busy(120, 10)}, make([]forge.World, 10)...)...))
	const status, focused = `document.querySelector("#w1-logs .status").textContent`, `document.activeElement.textContent`
	require.NoError(t, b.Until(`document.querySelector(".row")`))
	assert.Equal(t, "9,009 lines; showing 1 to 400.", b.ask(status))
	require.NoError(t, b.Click(".later"))
	assert.Equal(t, "9,009 lines; showing 201 to 600.", b.ask(status))
	assert.Equal(t, "400", b.ask(`document.querySelectorAll(".row").length`), "however long the logs, a page of them is drawn")

	require.NoError(t, b.Press(strings.Split("/LINE 2999 ", "")...))
	assert.Contains(t, b.ask(status), "3 of 9,009 lines match")
	require.NoError(t, b.Click("#w1-logs label:nth-of-type(2)"))
	assert.Contains(t, b.ask(status), "2 of 9,009 lines match")
	require.NoError(t, b.Click(".row button"))
	assert.Contains(t, b.ask(focused), "n2:2999line 2999 of n2")
	assert.Contains(t, b.ask(`document.activeElement.previousSibling.textContent`), "line 2999 of n1")

	require.NoError(t, b.Click(`#worlds a[href="#w2"]`))
	require.NoError(t, b.Until(`document.querySelector("#w2-logs .row")`), "a folded world opens, with its own logs")
	require.NoError(t, b.Click(`[data-filters]`))
	require.NoError(t, b.Press(strings.Split("stale", "")...))
	assert.Equal(t, "2", b.ask(`document.querySelectorAll("#worlds tbody tr:not([hidden])").length`))
	b.quiet()
}

func themes(t *testing.T, b tab) {
	const paper, light, dark = "getComputedStyle(document.body).backgroundColor", "rgb(255, 255, 255)", "rgb(20, 23, 28)"
	for scheme, want := range map[string][2]string{"light": {light, dark}, "dark": {dark, light}} {
		require.NoError(t, b.Prefer(scheme))
		b.show(drawn(t, passing()))
		assert.Equal(t, want[0], b.ask(paper))
		require.NoError(t, b.Click("#theme"))
		assert.Equal(t, want[1], b.ask(paper))
	}
}

func noScript(t *testing.T, b tab) {
	b.show(page(strings.Replace(string(drawn(t, forge.Busy(120, 10))), `<script type="module">`, `<script type="none">`, 1)))
	assert.Equal(t, "2", b.ask(`document.querySelectorAll(".finding svg .op").length`))
	assert.Contains(t, b.ask(`document.body.innerText`), "The logs need JavaScript")
}
