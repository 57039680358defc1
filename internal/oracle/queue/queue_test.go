package queue_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/judge/foreign"
	"github.com/thesis/thesis/internal/oracle/queue"
	"github.com/thesis/thesis/internal/oracle/sample"
	queueload "github.com/thesis/thesis/internal/workload/queue"
	"github.com/thesis/thesis/pkg/oracle"
)

const (
	atLeastOnce = `{}`
	exactlyOnce = `{"delivery":"exactly-once"}`
	atMostOnce  = `{"delivery":"at-most-once"}`
)

// write makes a file anew, since ext4 waits for the disk when one is written over.
func write(t *testing.T, dir, name string, data []byte) string {
	path := filepath.Join(dir, name)
	require.NoError(t, os.RemoveAll(path))
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

// ask gives the oracle a foreign history, or that of a world which recovered at time 0.
func ask(t *testing.T, dir, text, options string, world bool) (oracle.Finding, error) {
	t.Helper()
	req := oracle.Request{History: write(t, dir, "history", []byte(text)), Complete: true}
	if world {
		recovered := sample.JSON(oracle.Event{Type: oracle.EventRecovered})
		req.World, req.Events = "a world", write(t, dir, "events", recovered)
	}
	judge, err := queue.Oracle.Build(json.RawMessage(options))
	if err != nil {
		return oracle.Finding{}, err
	}
	return judge(req)
}

func anomaliesOf(f oracle.Finding) []oracle.Anomaly {
	if f.Status != oracle.Violation {
		return nil
	}
	return append([]oracle.Anomaly{{Class: f.Class, Message: f.Message, Witness: f.Witness}}, f.Others...)
}

// judgeForeign has the runner confirm each witness, as thesis check does.
func judgeForeign(t *testing.T, dir, text, options string) oracle.Finding {
	t.Helper()
	f, err := ask(t, dir, text, options, false)
	require.NoError(t, err, text)
	for _, a := range anomaliesOf(f) {
		h, err := foreign.Read(strings.NewReader(text), "queue", json.RawMessage(options), 1<<30)
		require.NoError(t, err)
		_, err = h.Confirm(a.Witness)
		require.NoError(t, err, "%s\n%s", a.Message, text)
		require.NotEmpty(t, queueload.Type.Anomalies[a.Class].Meaning)
	}
	return f
}

// judgeWorld has the runner confirm each witness, as thesis run does.
func judgeWorld(t *testing.T, dir string, records []oracle.Record, options string) oracle.Finding {
	t.Helper()
	text := string(sample.Lines(records))
	f, err := ask(t, dir, text, options, true)
	require.NoError(t, err)
	ops, err := oracle.Pair(records)
	require.NoError(t, err)
	for _, a := range anomaliesOf(f) {
		confirm := queueload.Type.Checks(json.RawMessage(options)).Confirm
		require.NoError(t, confirm(a.Witness.Ops, ops), "%s\n%s", a.Message, text)
	}
	return f
}

// inTurn reads operations parted by semicolons, each "[@SECOND] [nNODE] [kKEY] [final] [info|fail] F VALUE",
// where F may be "in" or "out". One with no time of its own comes a millisecond after the last.
func inTurn(text string) (records []oracle.Record) {
	var now time.Duration
	for i, line := range strings.Split(text, ";") {
		now += time.Millisecond
		words, ended := strings.Fields(line), oracle.Ok
		r := oracle.Record{Index: int64(2 * i), Process: int64(i), Type: oracle.Invoke, Key: "k", Node: "n1"}
		for _, word := range words[:len(words)-2] {
			switch {
			case word[0] == '@':
				now, _ = time.ParseDuration(word[1:] + "s")
			case word[0] == 'n':
				r.Node = word
			case word[0] == 'k':
				r.Key = word
			case word == "final":
				r.Final = true
			default:
				ended = oracle.Type(word)
			}
		}
		value := json.RawMessage(words[len(words)-1])
		f := words[len(words)-2]
		r.F, r.Time = cmp.Or(map[string]string{"in": "enqueue", "out": "dequeue"}[f], f), int64(now)
		if r.F == "enqueue" {
			r.Value = value
		}
		records = append(records, r)
		r.Index, r.Type, r.Value = r.Index+1, ended, value
		records = append(records, r)
	}
	return records
}

func linesOf(text string) string { return string(sample.Lines(inTurn(text))) }

// unwatched is the kind of a note that every PASS has where duplicates are forbidden, and that summary leaves out.
const unwatched = "redelivery-untested"

func summary(f oracle.Finding) string {
	var words []string
	for _, a := range anomaliesOf(f) {
		words = append(words, a.Class)
	}
	if words == nil {
		words = []string{string(f.Status)}
	}
	for _, note := range f.Tolerated {
		if note.Kind != unwatched {
			words = append(words, fmt.Sprint(note.Kind, "=", note.Count))
		}
	}
	return strings.Join(words, " ")
}

func TestEachDeliveryHasItsVerdict(t *testing.T) {
	const (
		end     = "; final out null"
		lost    = queue.LostElement
		again   = queue.DuplicateDelivery
		unknown = "unknown"
	)
	all := func(verdict string) [3]string { return [3]string{verdict, verdict, verdict} }
	dir := t.TempDir()
	for text, want := range map[string][3]string{
		"in 1; in 2; out 2; final out 1" + end:                         all("ok"),
		"in 1; info in 2; info in 3; out 3; out 1" + end:               all("ok"),
		"in 1; out null" + end + "; n2 final out 1; n2 final out null": all("ok"),
		"in 1; in 1; out 1; out 1" + end:                               all("ok"),
		"in 1; out 1; final out 1" + end:                               {"ok duplicates=1", again, again},
		"in 1; in 2; out 1" + end:                                      {lost, lost, "ok lost=1"},
		"in 1; in 1; out 1" + end:                                      {lost, lost, "ok lost=1"},
		"in 1; out 1; out 1; in 1" + end:                               {lost, lost + " " + again, again},
		"in 1; in 2; out 1; out 1; out 3" + end: {
			"unwritten-value " + lost, "unwritten-value " + lost + " " + again, "unwritten-value " + again,
		},
		"fail in 1; out 1":       all(queue.UnwrittenValue),
		"out 1; info in 1":       all(queue.UnwrittenValue),
		"k2 info in 1; k3 out 1": all(queue.UnwrittenValue),

		"info out null; in 1; in 2; out 1" + end:                             all("ok excused=1"),
		"in 1; in 2; out 1" + end + "; final info out null":                  {unknown, unknown, "ok excused=1"},
		"in 1; in 2; in 3; out 1; info out null; info out null" + end:        all("ok excused=2"),
		"in 1; in 2; in 3; out 1; info out null" + end:                       {lost, lost, "ok lost=1 excused=1"},
		"in 1; in 2; out 1; fail out null" + end:                             {lost, lost, "ok lost=1"},
		"in 1; in 2; out 1; k2 info out null; k2 final out null" + end:       {lost, lost, "ok lost=1"},
		"in 1; out 1; info out null; info out null" + end:                    all("ok"),
		"in 1; in 2; out 1; info out null; info out null" + end:              {unknown, unknown, "ok excused=1"},
		"in 1; info out null" + end:                                          all(unknown),
		"in 1" + end:                                                         {lost, lost, unknown},
		"in 1; in 2; final out 1":                                            all(unknown),
		"in 1; final out 1; final out 1; n2 final out null":                  {unknown, again, again},
		"in 1; in 2; out 1" + end + "; n2 final fail out null":               {unknown, unknown, "ok undrained=1"},
		"in 1; out 1" + end + "; in 2":                                       {unknown, unknown, "ok undrained=1"},
		"in 1; in 2; out 1; n2 final fail out null; n2 final out null" + end: {lost, lost, "ok lost=1"},
	} {
		for i, options := range []string{atLeastOnce, exactlyOnce, atMostOnce} {
			assert.Equal(t, want[i], summary(judgeWorld(t, dir, inTurn(text), options)), "%s %s", text, options)
			assert.Equal(t, want[i], summary(judgeForeign(t, dir, linesOf(text), options)), "%s %s", text, options)
		}
	}
}

func TestAPassDoesNotRestOnUnknownDequeuesOfADrainedQueue(t *testing.T) {
	const three, end = "in 1; in 2; in 3; ", "; final out null"
	dir := t.TempDir()
	for text, want := range map[string]string{
		three + "out 1; out 2; out null; info out null" + end:                "unknown",
		three + "out 1; info out null; out null; info out null" + end:        "unknown",
		three + "out 1; out 2; out null; info out null; out 2" + end:         "unknown",
		three + "out 1; out null; info out null" + end:                       queue.LostElement,
		three + "out 1; out 2; info out null; out null; info out null" + end: "ok excused=1",
		// The answer "empty" was premature, was another node's, or came during the load.
		three + "out 1; out null; info out null; out 2" + end:                       "ok excused=1",
		three + "out 1; out 2; out null; n2 info out null; n2 final out null" + end: "ok excused=1",
		three + "out 1; out 2; out null; info out null; fail in 4" + end:            "ok excused=1",
		// A drain goes on after an error, with another process.
		three + "final out 1; final fail out null; final out 2; final info out null" + end: "ok excused=1",
	} {
		for _, f := range []oracle.Finding{
			judgeWorld(t, dir, inTurn(text), atLeastOnce), judgeForeign(t, dir, linesOf(text), atLeastOnce),
		} {
			assert.Equal(t, want, summary(f), text)
			assert.Equal(t, want == "unknown", strings.Contains(f.Message, "or else slow to show"), f.Message)
		}
	}
}

func TestAPassSaysHowLongItWatchedForRedeliveries(t *testing.T) {
	records := inTurn("in 1; in 2; @1 out 1; @3 final out 2; @3.5 final out null")
	for options, says := range map[string]bool{atLeastOnce: false, exactlyOnce: true, atMostOnce: true} {
		notes := string(sample.JSON(judgeWorld(t, t.TempDir(), records, options).Tolerated))
		assert.Equal(t, says, strings.Contains(notes, "none was watched for more than 2.5s"), notes)
	}
}

func TestAPassSaysWhereWithinWasNotTested(t *testing.T) {
	for text, want := range map[string]string{
		"in 1; @0.5 out null; out 1; out null": "ok within-untested=1",
		"in 1; out 1; @2 out null":             "ok",
	} {
		assert.Equal(t, want, summary(judgeForeign(t, t.TempDir(), linesOf(text), `{"within":"1s"}`)), text)
	}
}

func TestAViolationClaimsNoMoreThanIsKnown(t *testing.T) {
	const within, two = `{"within":"1s"}`, "in 1; k2 in 2; k2 in 3; "
	for _, c := range []struct{ text, options, want string }{
		{two + "out null; k2 out null", atLeastOnce, "In all, 3 elements were lost."},
		{two + "k2 info out null; out null; k2 out null", atLeastOnce, "In all, at least 2 elements were lost."},
		{"in 1; @2 out null", within, "The acknowledged element 1 on key k was lost or overdue."},
		{two + "@2 out null; k2 out null", within, "In all, 3 elements were lost or overdue."},
		{"in 1; @2 out null; out 1; out null", within, "The enqueue of 1 (#0) was overdue when the dequeue (#2)"},
	} {
		assert.Contains(t, string(sample.JSON(judgeForeign(t, t.TempDir(), linesOf(c.text), c.options))), c.want)
	}
}

func TestOnlyAForeignHistoryMayDoWithoutMarks(t *testing.T) {
	dir := t.TempDir()
	for text, want := range map[string]string{
		"in 1; out 1":                                  "ok",
		"in 1; in 2; out 1; out null":                  queue.LostElement,
		"in 1; in 2; out 1; n2 out null; fail out 0":   queue.LostElement,
		"in 1; in 2; out null; out 1":                  "unknown",
		"in 1; in 2; out 1":                            "unknown",
		"in 1; in 2; drain [2,1]":                      "ok",
		"in 1; in 2; drain [2,1,1]":                    "ok duplicates=1",
		"in 1; in 2; drain [2]; fail drain null":       queue.LostElement,
		"in 1; drain null":                             queue.LostElement,
		"in 1; drain [1,2]":                            queue.UnwrittenValue,
		"in 1; in 2; in 3; info drain null; drain [2]": "unknown",
		"in 1; in 2; out 1; out null; fail drain null": "unknown",
		`in [1]; in "a"; out [1.0]; out "a"`:           "ok",
	} {
		assert.Equal(t, want, summary(judgeForeign(t, dir, linesOf(text), atLeastOnce)), text)
	}
	for _, cutShort := range []string{"in 1; out 1; out null", "in 1; in 2; out 1; out null"} {
		assert.Equal(t, "unknown", summary(judgeWorld(t, dir, inTurn(cutShort), atLeastOnce)), cutShort)
	}
}

func TestJepsenSaysEmptyByFailing(t *testing.T) {
	const history = `{:process 0 :type :invoke :f :enqueue :value [:q 1]}
		{:process 0 :type :ok :f :enqueue :value [:q 1]}
		{:process 0 :type :invoke :f :dequeue :value [:q nil]} {:process 0 :type :fail :f :dequeue %s}`
	for ending, want := range map[string]string{
		":value [:q :exhausted]": queue.LostElement,
		":error :empty":          queue.LostElement, ":value :exhausted": queue.LostElement,
		":error :no-leader": "unknown",
	} {
		assert.Equal(t, want, summary(judgeForeign(t, t.TempDir(), fmt.Sprintf(history, ending), atLeastOnce)), ending)
	}
}

func TestJepsensIndependentKeysAreTakenApart(t *testing.T) {
	const history = `{:process 0 :type :invoke :f :enqueue :value [1 3]} {:process 0 :type :ok :f :enqueue :value [1 3]}
		{:process 0 :type :invoke :f :%s :value [1 nil]} {:process 0 :type :ok :f :%[1]s :value %s}`
	for answer, want := range map[[2]string]string{
		{"dequeue", "[1 3]"}: "ok", {"dequeue", "[1 nil]"}: queue.LostElement,
		{"drain", "[1 [3]]"}: "ok", {"drain", "[1 []]"}: queue.LostElement,
	} {
		text := fmt.Sprintf(history, answer[0], answer[1])
		assert.Equal(t, want, summary(judgeForeign(t, t.TempDir(), text, atLeastOnce)), answer)
	}
	_, err := ask(t, t.TempDir(), fmt.Sprintf(history, "dequeue", "[2 3]"), atLeastOnce, false)
	assert.ErrorContains(t, err, "this completes with the value [2,3]")
}

func TestWithinBoundsHowLongAQueueMayLookEmpty(t *testing.T) {
	const within, end = `{"within":"1s"}`, "; @9 final out null"
	dir := t.TempDir()
	for text, want := range map[string]string{
		"in 1; @0.5 out null; @5 out 1" + end:                        "ok",
		"in 1; @2 n2 out null; out 1" + end:                          "ok",
		"in 1; @2 out null; out 1" + end:                             queue.LateElement,
		"in 1; info out null; @2 out null; out 1" + end:              "ok",
		"in 1; @2 out null; info out null; out 1" + end:              queue.LateElement,
		"in 1; in 2; info out null; @2 out null; out 1; out 2" + end: queue.LateElement,
		"in 1; in 2; out 1" + end:                                    queue.LostElement,
	} {
		assert.Equal(t, want, summary(judgeWorld(t, dir, inTurn(text), within)), text)
		assert.Equal(t, want, summary(judgeForeign(t, dir, linesOf(text), within)), text)
	}
	f := judgeForeign(t, dir, linesOf("in 1; info drain null; @2 out null; out 1; drain []"), within)
	assert.Equal(t, oracle.OK, f.Status)
	f = judgeForeign(t, dir, linesOf("in 1; in 2; out 1; @0.5 out null"), within)
	assert.Contains(t, f.Message, "too soon to be final")
	assert.Equal(t, oracle.Unknown, f.Status)
}

func TestAWitnessSaysWhatBecameOfTheElement(t *testing.T) {
	dir := t.TempDir()
	for text, want := range map[string]string{
		"fail in 1; out 1":                          "its enqueue (#0) failed",
		"out 1; info in 1":                          "finished before the first enqueue of it (#2) began",
		"k2 info in 1; k3 out 1":                    "#0 had sent to another queue on key k2",
		"out 1; out 2":                              "In all, 2 elements came out that had not been enqueued",
		"in 1; drain [1,1,1]":                       "came out 3 times, and was enqueued only once",
		"in 1; in 2; in 3; info out null; out null": "3 acknowledged elements on key k never came out, and at least 2",
	} {
		assert.Contains(t, string(sample.JSON(judgeForeign(t, dir, linesOf(text), exactlyOnce))), want, text)
	}
}

func TestWhatIsNoQueueIsRefusedByLine(t *testing.T) {
	dir := t.TempDir()
	for text, want := range map[string]string{
		"in 1; read 1":  `line 4: f is "read", but the queue model has only enqueue, dequeue and drain`,
		"in 1; in null": `line 3: an enqueue needs a "value"`,
		"in 1; drain 1": "line 4: a drain returns a list, not 1",
		"in 1; out [1]": "line 4: a dequeue returns one element, not the list [1]",
	} {
		_, err := ask(t, dir, linesOf(text), atLeastOnce, false)
		assert.ErrorContains(t, err, want)
	}
	_, err := ask(t, dir, linesOf("in 1"), `{"delivery":"twice"}`, false)
	assert.ErrorContains(t, err, `not "twice"`)
}

func TestTheSampleIsValidAndTheControlIsNot(t *testing.T) {
	dir := t.TempDir()
	assert.Equal(t, oracle.OK, judgeWorld(t, dir, sample.Queue(2000), exactlyOnce).Status)
	for options, class := range map[string]string{
		atLeastOnce: queue.LostElement, `{"within":"1h"}`: queue.LostElement, atMostOnce: queue.DuplicateDelivery,
	} {
		assert.Equal(t, class, judgeForeign(t, dir, queueload.Type.Foreign(nil).Control, options).Class)
	}
}
