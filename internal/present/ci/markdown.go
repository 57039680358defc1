package ci

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

const (
	mostRows = 30
	// fullAt keeps a summary under the 1 MiB that GitHub shows, with room for one more run.
	fullAt = 640 << 10
)

// Markdown puts the verdict first, and what did not pass before what did. Texts
// are set as code, where they cannot become markup, a link or a mention.
func (r Report) Markdown() ([]byte, error) {
	var b bytes.Buffer
	fmt.Fprintf(&b, "## %s: %s\n", badge(r.Verdict), code(r.Command))
	suites := troubleFirst(r.Suites, func(s Suite) schema.Verdict { return s.Whole.Verdict })
	for i, s := range suites {
		if b.Len() > fullAt {
			fmt.Fprintf(&b, "\nThere is no room for %d more runs.\n", len(suites)-i)
			break
		}
		if len(suites) > 1 {
			fmt.Fprintf(&b, "\n### %s: %s\n", badge(s.Whole.Verdict), code(s.Name))
		}
		fmt.Fprintf(&b, "\n%s\n", block(s.Whole.Detail))
		writeWorlds(&b, s.Worlds)
	}
	return b.Bytes(), nil
}

func writeWorlds(w io.Writer, worlds []Case) {
	if len(worlds) == 0 {
		return
	}
	fmt.Fprint(w, "\n| World | Verdict | Cause | Succeeded | Failed | Unknown | Load |\n"+
		"|---|---|---|--:|--:|--:|--:|\n")
	sorted := troubleFirst(worlds, func(c Case) schema.Verdict { return c.Verdict })
	for _, c := range sorted[:min(len(sorted), mostRows)] {
		fmt.Fprintf(w, "| %s | %s | %s | %d | %d | %d | %.1f s |\n",
			code(c.Name), badge(c.Verdict), code(c.Cause), c.Ops.Ok, c.Ops.Fail, c.Ops.Info, c.Load.Seconds())
	}
	if len(worlds) > mostRows {
		fmt.Fprintf(w, "\nThe table leaves out %d of %d worlds.\n", len(worlds)-mostRows, len(worlds))
	}
}

func troubleFirst[T any](all []T, verdict func(T) schema.Verdict) []T {
	return slices.SortedStableFunc(slices.Values(all), func(a, b T) int {
		switch x, y := verdict(a), verdict(b); {
		case x == y:
			return 0
		case schema.Worst(x, y) == x:
			return -1
		}
		return 1
	})
}

func badge(v schema.Verdict) string {
	switch v {
	case schema.Pass:
		return "✅ " + v.String()
	case schema.Fail:
		return "❌ " + v.String()
	}
	return "🛑 " + v.String()
}

// code sets a line as code. What would end the span or a table's cell is spelled as in Go.
func code(line string) string {
	if line == "" {
		return ""
	}
	line = text.Clip(text.OneLine(line), longestLine)
	return "`" + strings.NewReplacer("`", `\x60`, "|", `\x7c`).Replace(line) + "`"
}

// block sets lines as code, within a fence that they do not hold.
func block(lines string) string {
	lines = strings.Trim(text.Clip(text.Escape(lines), longestDetail), "\n")
	longest, run := 2, 0
	for _, r := range lines {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "text\n" + lines + "\n" + fence
}
