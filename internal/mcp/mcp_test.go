package mcp

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

func TestTheDescriptionsNameAllThatIsAllowed(t *testing.T) {
	for name, v := range verbs {
		assert.Contains(t, execDescription(), "thesis."+name+"(")
		assert.NotContains(t, forbiddenVerbs, name)
		for _, option := range v.options {
			assert.Contains(t, execDescription(), option)
			assert.NotContains(t, forbiddenOptions, option)
		}
	}
	assert.Regexp(t, `model: ("[a-z-]+"\|)+"register"(\|"[a-z-]+")*, `, execDescription())
	for what := range queryFields {
		assert.Contains(t, evidenceDescription, "\n  "+what+" ")
	}
}

func TestEveryTypeOfEventCanBeAskedFor(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(testenv.Root(), "pkg", "*", "*.go"))
	require.NoError(t, err)
	var declared []oracle.EventType
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, match := range regexp.MustCompile(`EventType = "(.*)"`).FindAllSubmatch(source, -1) {
			declared = append(declared, oracle.EventType(match[1]))
		}
	}
	assert.ElementsMatch(t, declared, eventTypes)
}

func TestTheFailedWorldsOfRegressAreNamed(t *testing.T) {
	var e ending
	require.NoError(t, json.Unmarshal([]byte(`{"regressions": [
		{"run": "a", "worlds": [{"name": "world-0001", "verdict": "PASS"}]},
		{"run": "b", "worlds": [{"name": "world-0001", "verdict": "FAIL"}]}]}`), &e.head))
	assert.Equal(t, []string{"b/world-0001"}, e.failed())
}

func TestTextStaysDataAndCanBeSeen(t *testing.T) {
	const hostile = "é😀<b>\"}\n\x1b[2J\x7f\u009b\u202e\u200b\ufe0f\U000e0041"
	encoded := encode(hostile)
	assert.Equal(t, `"é😀<b>\"}\n\u001b[2J\u007f\u009b\u202e\u200b\ufe0f\udb40\udc41"`, string(encoded))
	var back string
	require.NoError(t, json.Unmarshal(encoded, &back))
	assert.Equal(t, hostile, back)
}

// gather reads an answer as an MCP client would, page by page and through every stand-in.
func gather(t *testing.T, s *server, q query) any {
	var items []any
	for {
		p, err := s.read(t.Context(), q, 400, 3)
		require.NoError(t, err)
		require.Less(t, len(encode(p)), 450)
		var got struct {
			Value any
			Items []any
		}
		require.NoError(t, json.Unmarshal(encode(p), &got))
		if p.Value != nil {
			return got.Value
		}
		if items, q.Cursor = append(items, got.Items...), p.Next; p.Next == 0 {
			break
		}
	}
	open := func(value any) any {
		var standIn tooLarge
		if json.Unmarshal(encode(value), &standIn) == nil && standIn.Bytes > 0 {
			return gather(t, s, standIn.Read)
		}
		return value
	}
	text, members := "", map[string]any{}
	for i, item := range items {
		if piece, ok := item.(string); ok {
			text += piece
		} else if member, _ := item.(map[string]any); member["key"] != nil {
			members[member["key"].(string)] = open(member["value"])
		}
		items[i] = open(item)
	}
	switch {
	case text != "":
		return text
	case len(members) > 0:
		return members
	}
	return items
}

func TestNothingOfALargeAnswerIsLost(t *testing.T) {
	long := strings.Repeat("é😀\x00\u202e", 300)
	value := map[string]any{
		"a/b~c": long, "": []any{1, long, map[string]any{"deep": long}, nil, true},
		"small": 2, "many": make([]int, 500),
	}
	s := &server{}
	assert.JSONEq(t, string(encode(value)), string(encode(gather(t, s, s.answers.setAside(encode(value))))))

	p := &pager{answers: &s.answers, limit: 5, size: 400}
	require.True(t, p.add(logLine{Text: long}))
	var standIn tooLarge
	require.NoError(t, json.Unmarshal(p.Items[0], &standIn))
	assert.JSONEq(t, string(encode(logLine{Text: long})), string(encode(gather(t, s, standIn.Read))))
}

func TestTheOldestAnswersGoAndSaySo(t *testing.T) {
	var a answers
	half := make(json.RawMessage, maxKept/2)
	first, second := a.setAside(half), a.setAside(half)
	_, err := a.find(first.Call)
	require.NoError(t, err)
	a.setAside(half)
	_, err = a.find(first.Call)
	require.ErrorContains(t, err, "is gone")
	_, err = a.find(second.Call)
	assert.NoError(t, err)
}

func TestAPassNeedsItsExitCodeAndAWholeDocument(t *testing.T) {
	sh := testenv.NeedProgram(t, "sh")
	const pass = `{"schema": "s", "verdict": "PASS", "exit_code": 0}`
	for _, c := range []struct {
		stdout, end string
		want        schema.Verdict
		refused     bool
	}{
		{pass, "exit 0", schema.Pass, false},
		{"", "exit 0", schema.Inconclusive, true},
		{"null", "exit 0", schema.Inconclusive, true},
		{pass[:30], "exit 0", schema.Inconclusive, true},
		{pass + strings.Repeat(" ", 100), "exit 0", schema.Inconclusive, true},
		{pass, "exit 2", schema.Inconclusive, true},
		{pass, "kill -9 $$", schema.Inconclusive, true},
		{`{"schema": "s", "exit_code": 1}`, "exit 0", schema.Inconclusive, true},
		{"", "exit 1", schema.Fail, true},
	} {
		stdout := &child.Buffer{Limit: 100}
		_, _ = stdout.Write([]byte(c.stdout))
		cmd := exec.CommandContext(t.Context(), sh, "-c", c.end)
		_ = cmd.Run()
		got := conclude(cmd.ProcessState, stdout, "")
		assert.Equal(t, c.want, got.verdict, c)
		assert.Equal(t, c.refused, got.refused != nil, c)
	}
}

func TestProgressComesInWholeShortLines(t *testing.T) {
	var told []string
	l := &lines{tell: func(line string) { told = append(told, line) }}
	for _, piece := range []string{"one\ntw", "o\n" + strings.Repeat("x", 200), strings.Repeat("x", 200), "\nopen"} {
		_, _ = l.Write([]byte(piece))
	}
	assert.Equal(t, []string{"one", "two", text.Clip(strings.Repeat("x", 400), 300)}, told)
}
