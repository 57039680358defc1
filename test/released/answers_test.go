package released

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/project/lock"
)

// A schema cannot show that a list which was [] is now null, nor that a word has changed. Real answers do.
func TestTheReleasedCommandLinesStillGetTheirAnswers(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		script, err := os.ReadFile(r.path("answers.txt"))
		require.NoError(t, err)
		p, today := copyOf(t, golden("pruned")), facts{}
		require.NoError(t, os.CopyFS(p.Path("golden"), os.DirFS(golden("."))))
		require.NoError(t, os.CopyFS(p.Path("inputs"), os.DirFS(r.path("inputs"))))
		for i, line := range strings.Split(strings.TrimSpace(string(script)), "\n") {
			c := p.Start(append(strings.Fields(line), "--json")...)
			_ = c.Wait()
			var doc map[string]any
			c.Decode(&doc)
			// What thesis asks of a cluster is a document of Kubernetes, and may change.
			delete(doc, "manifests")
			subject := fmt.Sprintf("%02d %s: ", i+1, line)
			today.add(subject+"exit", fmt.Sprint(c.ProcessState.ExitCode()))
			addAnswer(today, subject, doc)
		}
		r.holds(t, "answers.tsv", today)
	})
}

// word matches what a program may switch on, such as a verdict or a code, and no sentence, time or digest.
var word = regexp.MustCompile(`^[A-Za-z_.-]+(/1)?$`)

// addAnswer adds the type of each value in a document and, where it is a word or a boolean, the value.
func addAnswer(f facts, path string, value any) {
	switch v := value.(type) {
	case map[string]any:
		f.add(path, "object")
		for name, member := range v {
			addAnswer(f, path+"."+strings.Replace(name, lock.Platform, "PLATFORM", 1), member)
		}
	case []any:
		f.add(path, "array")
		for _, item := range v {
			addAnswer(f, path+"[]", item)
		}
	case string:
		if f.add(path, "string"); word.MatchString(v) {
			f.add(path, "="+v)
		}
	case bool:
		f.add(path, fmt.Sprint("=", v))
	case float64:
		f.add(path, "number")
	case nil:
		f.add(path, "null")
	}
}

func TestAChangedAnswerIsNoticed(t *testing.T) {
	t.Parallel()
	type object = map[string]any
	was, now := facts{}, facts{}
	addAnswer(was, "", object{"runs": []any{}, "place": "trashed", "locked": true, "hint": "one thing", "size": 1.0})
	addAnswer(now, "", object{"runs": nil, "place": "binned", "locked": false, "hint": "or another", "size": 2.0})
	assert.Equal(t, []string{
		".locked: was [=true], is [=false]",
		".place: was [=trashed string], is [=binned string]",
		".runs: was [array], is [null]",
	}, was.lostIn(now))
}
