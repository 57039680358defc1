package log

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/judge/foreign"
	"github.com/thesis/thesis/internal/oracle/definition"
	"github.com/thesis/thesis/internal/oracle/sample"
	workload "github.com/thesis/thesis/internal/workload/log"
	"github.com/thesis/thesis/pkg/oracle"
)

// inTurn writes operations that do not overlap, a second apart and parted by semicolons. Each is
// "[PROCESS] [final|info|fail|seek|rebalanced] [@NODE] F ASKED [> VALUE]", in EDN.
func inTurn(script string) []byte {
	var text []byte
	for i, line := range strings.Split(script, ";") {
		line, answer, answered := strings.Cut(line, ">")
		words, process, outcome, extra := strings.Fields(line), "0", "ok", ""
		for ; ; words = words[1:] {
			switch word := words[0]; {
			case word[0] <= '9':
				process = word
			case word[0] == '@':
				extra += " :node " + word[1:]
			case word == "info" || word == "fail":
				outcome = word
			case flags[word] != "":
				extra += flags[word]
			default:
				asked := strings.Join(words[1:], " ")
				if !answered {
					answer = asked
				}
				const record = "{:time %d :process %s :type :%s :f :%s :value %s%s}\n"
				text = fmt.Appendf(text, record, (i+1)*1e9, process, "invoke", word, asked, extra)
				text = fmt.Appendf(text, record, (i+1)*1e9+1, process, outcome, word, answer, extra)
				words = nil
			}
			if words == nil {
				break
			}
		}
	}
	return text
}

var flags = map[string]string{
	"final": " :final true", "seek": " :seek-to-beginning? true", "rebalanced": " :rebalance-log [{:keys [1]}]",
}

func parse(t *testing.T, written string) (o options) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(written), &o))
	return o
}

func classesOf(f oracle.Finding) []oracle.Anomaly {
	if f.Status != oracle.Violation {
		return nil
	}
	return append([]oracle.Anomaly{{Class: f.Class, Message: f.Message, Witness: f.Witness}}, f.Others...)
}

// asForeign judges a history as thesis check does, and has the runner confirm each class.
func asForeign(t *testing.T, text []byte, options string) oracle.Finding {
	t.Helper()
	f, err := check(definition.History{Ops: sample.Ops(text), Foreign: true}, parse(t, options))
	require.NoError(t, err, "%s", text)
	for _, a := range classesOf(f) {
		require.NoError(t, confirmForeign(t, text, options, a.Witness), "%s\n%s", a.Message, text)
		require.Contains(t, workload.Type.Anomalies, a.Class)
	}
	return f
}

func confirmForeign(t *testing.T, text []byte, options string, witness *oracle.Witness) error {
	t.Helper()
	h, err := foreign.Read(bytes.NewReader(text), "log", []byte(options), math.MaxInt64)
	require.NoError(t, err)
	_, err = h.Confirm(witness)
	return err
}

// asWorld judges a world's history, and has the runner confirm each class.
func asWorld(t *testing.T, text []byte, options, events string) oracle.Finding {
	t.Helper()
	ops := sample.Ops(text)
	f, err := check(definition.History{Ops: ops, Events: events}, parse(t, options))
	require.NoError(t, err)
	var all []oracle.Op
	for _, op := range ops {
		all = append(all, op.Op)
	}
	confirm := workload.Type.Checks([]byte(options)).Confirm
	for _, a := range classesOf(f) {
		require.NoError(t, confirm(a.Witness.Ops, all), "%s\n%s", a.Message, text)
	}
	if f.Status == oracle.OK && events == "" {
		require.Error(t, confirm(all, all), "%s", text)
	}
	return f
}

// gist is the classes of a violation, or else the status and what was tolerated.
func gist(f oracle.Finding) string {
	var words []string
	for _, a := range classesOf(f) {
		words = append(words, a.Class)
	}
	if words == nil {
		words = []string{string(f.Status)}
	}
	for _, note := range f.Tolerated {
		words = append(words, note.Kind)
	}
	return strings.Join(words, " ")
}

const (
	two      = "send 7 > 3; send 8 > 5; "
	readTwo  = "final poll 0 > [[3 7]]; final poll 4 > [[5 8]]; final poll 6 > []"
	defaults = "{}"
)

func TestAFinalReadMayGoOnFromThePageThatFailed(t *testing.T) {
	const begun = two + "1 final @a poll 0 > [[3 7]]; 1 final info @a poll 4; 2 final fail @a poll 4"
	for rest, want := range map[string]string{
		"; 2 final @a poll 4 > [[5 8]]; 2 final @a poll 6 > []": "ok",
		"; 2 final @a poll 4 > []":                              "lost-send",
		"; 2 final @b poll 4 > [[5 8]]; 2 final @b poll 6 > []": "unknown",
		"": "unknown",
	} {
		require.Equal(t, want, gist(asWorld(t, inTurn(begun+rest), defaults, "")), rest)
	}
}

func TestAnOffsetMayBeAString(t *testing.T) {
	const sends = `send 7 > "3"; send 8 > "5"; `
	for script, want := range map[string]string{
		sends + `final poll "0" > [["3" 7] [5 8]]`:  "ok",
		sends + `poll "0" > [["5" 8]]`:              "skipped-record",
		sends + `poll 0 > [["3" 7]]; poll "4" > []`: "lost-send",
		`send [[:send 1 7]] > [[:send 1 ["3" 7]]]; ` +
			`poll [[:poll]] > [[:poll {1 [["3" 7] ["4" 7]]}]]`: "duplicate-record",
	} {
		require.Equal(t, want, gist(asForeign(t, inTurn(script), defaults)), script)
	}
}

func TestAnArrowEndsAtThePollThatIsBlamed(t *testing.T) {
	for _, script := range []string{
		two + "poll 0 > [[5 8]]",
		"send 8 > 5; poll 0 > [[5 8]]; send 7 > 3",
		sent(0, ":a") + sent(2, ":b") + "poll [[:poll]] > [[:poll {1 [[2 :b]]}]]",
		sent(0, ":a") + polled("[0 :a]") + "poll [[:poll]] > [[:poll {1 [[0 :a]]}]]",
	} {
		f := asForeign(t, inTurn(script), defaults)
		var ends []int64
		for _, step := range f.Witness.Steps {
			if step.Edge != nil {
				ends = append(ends, step.Edge.To)
			}
		}
		require.Len(t, ends, 1, script)
		at := slices.IndexFunc(f.Witness.Ops, func(op oracle.Op) bool { return op.Invoke == ends[0] })
		require.Equal(t, "poll", f.Witness.Ops[at].F, script)
		require.Equal(t, "poll", workload.Type.Anomalies[f.Class].F, script)
	}
}

func TestAKafkaStepIsWordedHoweverItIsSpelt(t *testing.T) {
	op := oracle.Op{F: "poll", Type: oracle.Ok, Value: []byte(`[["poll", {"1": [[0, 7]]}]]`)}
	require.Equal(t, []string{"poll 1 → [[0,7]]"}, workload.Type.Steps(op))
}

func TestAWorldsVerdicts(t *testing.T) {
	for script, want := range map[string]string{
		two + readTwo: "ok",
		two + "poll 0 > []; poll 0 > [[3 7]]; " + readTwo:                                    "ok stale-reads",
		two + "info send 9; fail send 10; fail poll 0; " + readTwo:                           "ok",
		"info send 7; final poll 0 > [[0 7]]; final poll 1 > []":                             "ok",
		"info send 7; final @a poll 0 > [[0 7]]; final @a poll 1 > []; final @b poll 0 > []": "ok",

		two + "final poll 0 > [[3 7]]; final poll 4 > []":  "lost-send",
		two + "final poll 0 > [[5 8]]; final poll 6 > []":  "lost-send",
		two + readTwo + "; final @b poll 0 > []":           "lost-send",
		two + "poll 0 > [[5 8]]; " + readTwo:               "skipped-record",
		two + "poll 3 > [[5 8]]":                           "skipped-record",
		"send 8 > 5; poll 0 > [[5 8]]; send 7 > 3":         "skipped-record",
		two + "send 9 > 6; poll 0 > [[3 7] [6 9]]":         "skipped-record",
		"send 7 > 3; send 8 > 3":                           "inconsistent-offset",
		"send 7 > 3; info send 8; poll 0 > [[3 8]]":        "inconsistent-offset",
		"send 7 > 3; poll 0 > [[3 7] [4 7]]":               "duplicate-record",
		"send 7 > 3; poll 4 > [[4 7]]":                     "duplicate-record",
		"poll 0 > [[3 7]]":                                 "unwritten-value",
		"fail send 7; poll 0 > [[3 7]]":                    "unwritten-value",
		"poll 0 > [[3 7]]; send 7 > 3":                     "unwritten-value",
		two + "poll 0 > [[5 8] [3 7]]":                     "disordered-poll",
		two + "poll 0 > [[3 7] [3 7]]":                     "disordered-poll",
		two + "poll 4 > [[3 7] [5 8]]":                     "disordered-poll",
		"info send 7; poll 0 > [[0 7]]; final poll 0 > []": "vanished-record",
		two + "poll 0 > [[5 9] [6 7]]; final poll 0 > []": "lost-send inconsistent-offset " +
			"unwritten-value duplicate-record skipped-record",

		two + "poll 0 > [[3 7] [5 8]]; poll 6 > []":       "unknown",
		two + "poll 0 > []":                               "unknown",
		two + "final poll 0 > [[3 7]]; final fail poll 4": "unknown",
		two + "final poll 0 > [[3 7] [5 8]]":              "unknown",
		two + readTwo + "; final @b poll 0 > [[3 7]]":     "unknown",
		"info send 7; poll 0 > [[0 7]]":                   "unknown",
		"final poll 0 > []; send 7 > 0":                   "unknown",
		two + "final poll 4 > [[5 8]]; final poll 6 > []": "unknown",
	} {
		require.Equal(t, want, gist(asWorld(t, inTurn(script), defaults, "")), script)
	}
}

func TestForeignVerdicts(t *testing.T) {
	for script, want := range map[string]string{
		two + readTwo:                        "ok",
		two + "final poll 1 > [[3 7] [5 8]]": "ok",
		two + "final poll 0 > [[3 7]]":       "unknown",
		two + "final poll 0 > nil":           "lost-send",

		two + "poll 0 > [[3 7] [5 8]]":                              "ok",
		two + "poll 0 > []; poll 0 > [[3 7] [5 8]]; info crash nil": "ok stale-reads",
		two + "poll 0 > [[3 7]]":                                    "unknown",
		two + "poll 0 > [[3 7] [5 8]]; poll 4 > []":                 "unknown",
		"send 7 > 3; poll 0 > []; send 8 > 5":                       "unknown",
		two + "poll 0 > [[3 7]]; poll 4 > []; poll 0 > [[3 7]]":     "lost-send",

		`send "a" > 0; send "a" > 1; poll 0 > [[0 "a"] [1 "a"]]`:                                "ok",
		`send "a" > 0; send "a" > 1; poll 0 > [[0 "a"] [1 "a"] [2 "a"]]`:                        "duplicate-record",
		"send 7 > 9007199254740993; send 8 > 9007199254740992; poll 0 > [[9007199254740993 7]]": "skipped-record",
		"send [:x 7] > [:x 0]; send [:y 8] > [:y 0]; poll [:x 0] > [:x [[0 8]]]": "inconsistent-offset " +
			"unwritten-value",
	} {
		require.Equal(t, want, gist(asForeign(t, inTurn(script), defaults)), script)
	}
}

func TestDuplicatesMayBeAllowedAndAreThenNamed(t *testing.T) {
	const allows = `{"duplicates":"allow"}`
	f := asWorld(t, inTurn("send 7 > 4; final poll 0 > [[3 7] [4 7]]; final poll 5 > []"), allows, "")
	require.Equal(t, "ok duplicates", gist(f))
	require.Contains(t, f.Tolerated[0].Text, "7 at offsets 3 and 4")
	f = asWorld(t, inTurn("send 7 > 4; final poll 0 > [[3 7]]; final poll 4 > []"), allows, "")
	require.Equal(t, "lost-send", gist(f), "it is owed at the offset that was acknowledged")
	require.ErrorContains(t, options{Duplicates: "some"}.Validate(), "forbid or allow")
}

func TestWithinBoundsHowLongAPollMayFindNothing(t *testing.T) {
	events := filepath.Join(t.TempDir(), "events.jsonl")
	require.NoError(t, os.WriteFile(events, sample.JSON(oracle.Event{Type: oracle.EventRecovered, Time: 1}), 0o600))
	text := inTurn(two + "poll 0 > [[3 7]]; poll 4 > []; poll 6 > []; " + readTwo)
	for within, want := range map[string]string{"1500ms": "late-send", "2500ms": "ok stale-reads"} {
		options := fmt.Sprintf(`{"within":%q}`, within)
		require.Equal(t, want, gist(asWorld(t, text, options, events)), within)
		require.Equal(t, want, gist(asForeign(t, text, options)), within)
	}
	require.Equal(t, "unknown", gist(asForeign(t, inTurn(two+"final poll 0 > []"), `{"within":"5s"}`)))
	require.Equal(t, "unknown", gist(asForeign(t, inTurn(two+"poll 0 > []"), `{"within":"5s"}`)))
}

func TestTheControlIsRejectedUnderAnyOptions(t *testing.T) {
	for _, options := range []string{defaults, `{"duplicates":"allow","within":"1h"}`} {
		require.Equal(t, "skipped-record", gist(asForeign(t, []byte(workload.Type.Foreign(nil).Control), options)))
	}
}

func TestWhatIsNotALogIsRefusedWithItsLine(t *testing.T) {
	for script, want := range map[string]string{
		"send 7 > nil":                         "line 2: a send returns its offset",
		"send nil > 3":                         `line 2: this send was invoked with no "value"`,
		"poll nil > []":                        "line 2: this poll was invoked with null",
		"poll 0 > 7":                           "line 2: a poll returns a list",
		"poll 0 > [7]":                         "line 2: a polled record is [offset value]",
		"poll 0 > [[1.5 7]]":                   "line 2: a polled record is [offset value]",
		"read nil > []":                        `f is "read", but the log model has only send and poll`,
		"assign [1]; send 7 > 0":               "line 4: in a Kafka test a send is a list",
		"assign 1":                             "line 1: assign is given a list of keys",
		"assign [1]; commit 1":                 `f is "commit"`,
		"txn [[:poll] [:r 1 nil]]":             "line 1: a step is [:send key value] or",
		"poll [[:poll]] > [[:poll [[0 1]]]]":   "line 2: a step is [:send key value] or",
		"poll [[:poll]] > [[:poll {1 [[0]]}]]": "line 2: a polled record is [offset value]",
	} {
		_, err := check(definition.History{Ops: sample.Ops(inTurn(script)), Foreign: true}, options{})
		require.ErrorContains(t, err, want, script)
	}
	_, err := check(definition.History{Ops: sample.Ops(inTurn("assign [1]")), Foreign: true}, options{Within: 1})
	require.ErrorContains(t, err, "within cannot be judged in a Kafka test")
}

func TestAWitnessKeepsTheGapOfALongPageInSight(t *testing.T) {
	var sends, page []string
	for n := range 60 {
		sends = append(sends, fmt.Sprintf("send %d > %d", n+100, n))
		page = append(page, fmt.Sprintf("[%d %d]", n, n+100))
	}
	script := fmt.Sprintf("%s; poll 0 > %s", strings.Join(sends, ";"), slices.Delete(page, 30, 31))
	f := asWorld(t, inTurn(script), defaults, "")
	require.Equal(t, "A poll passed over 130 at offset 30.", f.Message)
	require.Len(t, f.Witness.Ops, 2)
	require.Contains(t, f.Witness.Steps[1].Text, "[29,129],[31,131]")
}

func TestTheSampleIsValid(t *testing.T) {
	f := asForeign(t, sample.Lines(sample.Log(3000)), defaults)
	require.Equal(t, oracle.OK, f.Status, f.Message)
}
