package set_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/sample"
	"github.com/thesis/thesis/internal/oracle/set"
	"github.com/thesis/thesis/internal/workload"
	setload "github.com/thesis/thesis/internal/workload/set"
	"github.com/thesis/thesis/internal/workload/workloadtest"
	"github.com/thesis/thesis/pkg/oracle"
)

// judge asks the oracle about a world with some events or, if they are nil, about a foreign
// history. It has the runner confirm each witness.
func judge(t *testing.T, dir string, records []oracle.Record, options string, events []oracle.Event) oracle.Finding {
	t.Helper()
	req := oracle.Request{History: filepath.Join(dir, "history"), Complete: true}
	require.NoError(t, os.WriteFile(req.History, sample.Lines(records), 0o600))
	if events != nil {
		req.World, req.Events = "a world", filepath.Join(dir, "events")
		var lines []byte
		for _, e := range events {
			lines = append(lines, sample.JSON(e)...)
		}
		require.NoError(t, os.WriteFile(req.Events, lines, 0o600))
	}
	ask, err := set.Oracle.Build(json.RawMessage(options))
	require.NoError(t, err)
	f, err := ask(req)
	require.NoError(t, err)
	if f.Status == oracle.Violation {
		ops, err := oracle.Pair(records)
		require.NoError(t, err)
		for _, a := range append(f.Others, oracle.Anomaly{Class: f.Class, Message: f.Message, Witness: f.Witness}) {
			require.NoError(t, setload.Type.Checks(json.RawMessage(options)).Confirm(a.Witness.Ops, ops), a.Message)
			require.NotEmpty(t, setload.Type.Anomalies[a.Class].Meaning)
		}
	}
	return f
}

// inTurn reads operations parted by semicolons, each "[@SECOND] [nNODE] [final|info|fail] F VALUE".
// One with no time of its own comes a millisecond after the last.
func inTurn(text string) (records []oracle.Record) {
	var now time.Duration
	for i, line := range strings.Split(text, ";") {
		words := strings.Fields(line)
		if now += time.Millisecond; words[0][0] == '@' {
			now, _ = time.ParseDuration(words[0][1:] + "s")
			words = words[1:]
		}
		node := "n1"
		if words[0][0] == 'n' {
			node, words = words[0], words[1:]
		}
		r := oracle.Record{
			Index: int64(2 * i), Time: int64(now), Process: int64(i), Type: oracle.Invoke, Key: "k", Node: node,
			Final: words[0] == "final",
			F:     words[len(words)-2], Value: json.RawMessage(words[len(words)-1]),
		}
		records = append(records, r)
		if r.Index, r.Type = r.Index+1, oracle.Ok; len(words) > 2 && !r.Final {
			r.Type = oracle.Type(words[0])
		}
		records = append(records, r)
	}
	return records
}

func summary(f oracle.Finding) string {
	words := []string{string(f.Status)}
	if f.Class != "" {
		words = []string{f.Class}
	}
	for _, note := range f.Tolerated {
		words = append(words, fmt.Sprint(note.Kind, "=", note.Count))
	}
	return strings.Join(words, " ")
}

const strict = `{"duplicates":"forbid","seen":"stays"}`

func TestDuplicatesAndWhatWasSeen(t *testing.T) {
	for text, want := range map[string][2]string{
		"add 1; add 2; read [1,1]; final read [1,1,2,2,2]":              {"ok duplicates=2", set.DuplicateElement},
		"add 1; read [1,1]; final read [1]":                             {"ok duplicates=1", set.DuplicateElement},
		"add 1; info add 1; final read [1,1]":                           {"ok", "ok"},
		"add 1; fail add 1; final read [1,1]":                           {"ok duplicates=1", set.DuplicateElement},
		"add 1; read [1,1]; add 1; final read [1,1]":                    {"ok duplicates=1", set.DuplicateElement},
		"add 1; info add 2; read [1,2]; final read [1]":                 {"ok vanished=1", set.VanishedElement},
		"add 1; info add 2; read [2]; read []; final read [1,2]":        {"ok", "ok"},
		"add 1; add 2; read [1,2]; read [2]; read []; final read [1,2]": {"ok stale-reads=2", "ok stale-reads=2"},
		"add 1; read []; read [1]; final read [1]":                      {"ok", "ok"},
		"add 1; info add 2; final read [1]; read [1,2]":                 {"ok", "ok"},
		"add 1; info add 2; final read [1,2]; final read [1]":           {"ok vanished=1", set.VanishedElement},
		"add 1; add 2; read [1,1,2]; final read [1,1]":                  {set.LostAdd, set.LostAdd},
	} {
		for i, options := range []string{"", strict} {
			assert.Equal(t, want[i], summary(judge(t, t.TempDir(), inTurn(text), options, nil)), text)
		}
	}
}

func TestWhatWasLetPassHasAnExample(t *testing.T) {
	f := judge(t, t.TempDir(), inTurn("add 1; info add 2; read [1,2]; final read [1,1]"), "", nil)
	assert.Contains(t, f.Tolerated[0].Text, "1 on key k, which #6 holds twice")
	assert.Contains(t, f.Tolerated[1].Text, "2 on key k, which #4 holds and the final read #6 lacks")
	f = judge(t, t.TempDir(), inTurn("add 1; add 2; read [1,2]; read [1]; final read [1,2]"), "", nil)
	assert.Contains(t, f.Tolerated[0].Text, "#6, which lacks 2 on key k after #4 held it")
}

func TestInAWorldAFinalReadBindsNoOther(t *testing.T) {
	late := inTurn("add 1; info add 2; final read [1,2]; final read [1]")
	assert.Equal(t, "ok", summary(judge(t, t.TempDir(), late, strict, []oracle.Event{})))
	unread := inTurn("info add 2; read [2]")
	assert.Equal(t, "unknown", summary(judge(t, t.TempDir(), unread, strict, []oracle.Event{})))
}

func TestWithin(t *testing.T) {
	recovered := oracle.Event{Type: oracle.EventRecovered, Time: int64(10 * time.Second)}
	stall := oracle.Event{Type: oracle.EventStall, Time: 12e9, Figures: map[string]int64{"duration": 1e9}}
	world, stalled := []oracle.Event{recovered}, []oracle.Event{recovered, stall}
	for _, c := range []struct {
		text   string
		events []oracle.Event
		want   string
	}{
		{"add 1; @11.9 read []; @20 final read [1]", world, "ok"},
		{"add 1; @12.1 read []; @20 final read [1]", world, set.LateAdd},
		{"@15 add 1; @16.9 read []; @20 final read [1]", world, "ok"},
		{"@15 add 1; @17.1 read []; @20 final read [1]", world, set.LateAdd},
		{"add 1; @13 read []; @20 final read []", world, set.LostAdd},
		{"add 1; info add 2; @13 read [1]; @20 final read [1]", world, "ok"},
		{"add 1; @13 read []; @20 final read [1]", []oracle.Event{}, "ok"},
		{"add 1; @13 read []; @20 final read [1]", stalled, "unknown"},
		{"add 1; @15 read []; @20 final read [1]", stalled, set.LateAdd},
		{"add 1; @5 read [] ; @6 add 2; @7 final read [2]; @7.5 final read [1,2]", nil, "ok within-untested=1"},
		{"add 1; @1 final read []; @1.5 n2 final read [1]", nil, "unknown"},
		{"add 1; @1 final read []; @3 n2 final read [1]", nil, "unknown"},
		{"add 1; final read []; add 2; @3 n2 final read [1,2]", nil, "unknown"},
		{"add 1; @1 final read []; @1.5 n2 final read [1]; @3 final read [1]", nil, "ok"},
		{"add 1; @1 read []; @3 read [1]", nil, "ok"},
		{"add 1; @3 read []; @4 read [1]; @30 fail add 2", nil, set.LateAdd},
		{"add 1; @3 read []; @4 read [1]; @30 info add 2", nil, "ok within-untested=1"},
		{"add 1; add 2; @1 final read [1,2]; @1.5 final read [2]", nil, "unknown"},
		{"add 1; add 2; @3 final read [2]", nil, set.LostAdd},
		{"add 1; @3 read []; @4 read [1]", nil, set.LateAdd},
	} {
		assert.Equal(t, c.want, summary(judge(t, t.TempDir(), inTurn(c.text), `{"within":"2s"}`, c.events)), c.text)
	}
}

func TestAReadTooEarlyToBeFinalIsSaidToBe(t *testing.T) {
	f := judge(t, t.TempDir(), inTurn("info add 2; read [2]; final read []"), `{"within":"2s","seen":"stays"}`, nil)
	assert.Contains(t, f.Message, "#4 began within 2s of the last write")
}

func TestAWrongOptionIsRefused(t *testing.T) {
	for _, options := range []string{
		`{"seen":"no"}`, `{"duplicates":"no"}`, `{"within":"0s"}`, `{"within":5}`, `{"max_steps":-1}`,
	} {
		_, err := set.Oracle.Build(json.RawMessage(options))
		assert.Error(t, err, options)
	}
}

// randomHistory has three clients add three elements and read. It begins with an add that
// succeeds and ends with a final read, so that it always decides.
func randomHistory(rng *rand.Rand) (records []oracle.Record) {
	open, process := map[int]oracle.Record{}, int64(0)
	var tried []int
	emit := func(r oracle.Record) {
		r.Index, r.Key = int64(len(records)), "k"
		records = append(records, r)
	}
	invoke := func(client int, r oracle.Record) {
		process++
		r.Process, r.Type = process, oracle.Invoke
		open[client] = r
		emit(r)
	}
	add := func(client, element int) {
		tried = append(tried, element)
		invoke(client, oracle.Record{F: "add", Value: json.RawMessage(strconv.Itoa(element))})
	}
	complete := func(client int, outcome oracle.Type) {
		r := open[client]
		if r.Type = outcome; r.F == "read" {
			held := []int{}
			for _, element := range tried {
				held = append(held, slices.Repeat([]int{element}, []int{0, 1, 1, 1, 1, 1, 1, 1, 1, 2}[rng.IntN(10)])...)
			}
			r.Value = sample.JSON(held)
		}
		delete(open, client)
		emit(r)
	}
	outcomes := []oracle.Type{oracle.Ok, oracle.Ok, oracle.Ok, oracle.Info, oracle.Info, oracle.Info, oracle.Fail}
	add(0, 0)
	complete(0, oracle.Ok)
	for range 10 {
		client := rng.IntN(3)
		switch _, busy := open[client]; {
		case busy:
			complete(client, outcomes[rng.IntN(len(outcomes))])
		case rng.IntN(2) == 0:
			add(client, rng.IntN(3))
		default:
			invoke(client, oracle.Record{F: "read", Final: rng.IntN(4) == 0})
		}
	}
	invoke(3, oracle.Record{F: "read", Final: true})
	complete(3, oracle.Ok)
	return records
}

const staleReads = "stale-reads"

// byDefinition tries every element against every pair of operations, and returns those that each class holds of.
func byDefinition(ops []oracle.Op) map[string]map[int64]bool {
	found := map[string]map[int64]bool{
		set.LostAdd: {}, set.UnwrittenValue: {}, set.DuplicateElement: {}, set.VanishedElement: {},
		staleReads: {},
	}
	count := func(op oracle.Op, element int64) int {
		return len(slices.DeleteFunc(workload.Integers(op.Value), func(n int64) bool { return n != element }))
	}
	for element := range int64(3) {
		for _, read := range ops {
			if read.F != "read" || read.Type != oracle.Ok {
				continue
			}
			held, added := count(read, element), 0
			acknowledged, shown := false, false
			for _, op := range ops {
				adds := op.F == "add" && workload.Integer(op.Value) == element
				if adds && op.Type != oracle.Fail && op.Invoke < read.Return {
					added++
				}
				acknowledged = acknowledged || adds && op.Type == oracle.Ok
				shown = shown || op.F == "read" && op.Type == oracle.Ok && op.Return < read.Invoke &&
					count(op, element) > 0
				missed := read.Final && held == 0 && op.Type == oracle.Ok && op.Return < read.Invoke
				if missed && adds {
					found[set.LostAdd][element] = true
				} else if missed && op.F == "read" && count(op, element) > 0 {
					found[set.VanishedElement][element] = true
				}
			}
			if held == 0 && acknowledged && shown {
				found[staleReads][read.Invoke] = true
			}
			if held > 0 && added == 0 {
				found[set.UnwrittenValue][element] = true
			} else if held > added {
				found[set.DuplicateElement][element] = true
			}
		}
	}
	return found
}

func TestTheOracleAgreesWithTheDefinitions(t *testing.T) {
	dir, met := t.TempDir(), map[string]int{}
	for seed := range uint64(300) {
		records := randomHistory(rand.New(rand.NewPCG(seed, 0)))
		ops, err := oracle.Pair(records)
		require.NoError(t, err)
		found := byDefinition(ops)
		for options, forbidden := range map[string][]string{
			"": nil, `{"duplicates":"forbid"}`: {set.DuplicateElement}, `{"seen":"stays"}`: {set.VanishedElement},
		} {
			classes := slices.DeleteFunc(append(forbidden, set.LostAdd, set.UnwrittenValue), func(class string) bool {
				return len(found[class]) == 0
			})
			f, story := judge(t, dir, records, options, nil), fmt.Sprintf("seed %d, %s", seed, options)
			if met[f.Class]++; len(classes) > 0 {
				require.Contains(t, classes, f.Class, story)
				continue
			}
			want := "ok"
			if n := len(found[set.DuplicateElement]); n > 0 {
				want += fmt.Sprint(" duplicates=", n)
			}
			if n := len(found[set.VanishedElement]); n > 0 {
				want += fmt.Sprint(" vanished=", n)
			}
			if n := len(found[staleReads]); n > 0 {
				want += fmt.Sprint(" stale-reads=", n)
			}
			require.Equal(t, want, summary(f), story)
		}
	}
	assert.Len(t, met, 5, "a PASS and each class must occur: %v", met)
}

func TestEveryClassIsListed(t *testing.T) {
	const strict = `{"duplicates":"forbid","seen":"stays"}`
	for history, want := range map[string]string{
		"add 1; read [1]; final read []":      "lost-add",
		"add 1; read [9]; final read [1]":     "unwritten-value",
		"fail add 1; read [1]; final read []": "unwritten-value",
		"add 1; final read [9]":               "unwritten-value lost-add",
		"add 1; info add 2; read [1,1,2]; final read []; read [9]": "lost-add unwritten-value " +
			"vanished-element duplicate-element",
	} {
		f := judge(t, t.TempDir(), inTurn(history), strict, nil)
		classes := f.Class
		for _, a := range f.Others {
			classes += " " + a.Class
		}
		assert.Equal(t, want, classes, history)
	}
}

func TestABroadcastWithNoFinalMarks(t *testing.T) {
	const added = "0 invoke add 1; 0 ok add 1;"
	read := func(process int, value string) string {
		return fmt.Sprintf("%d invoke read null; %[1]d ok read %s;", process, value)
	}
	const together = "1 invoke read null; 2 invoke read null; 1 ok read [1]; 2 ok read [1,2];"
	const unknown, unanswered = "3 invoke add 2; 3 info add 2;", "4 invoke read null; 4 info read null;"
	for text, want := range map[string][2]oracle.Status{
		read(1, "[]") + read(2, "[1]"):                                   {oracle.OK, oracle.OK},
		read(1, "[]") + read(2, "[]") + read(3, "[1]"):                   {oracle.OK, oracle.OK},
		read(1, "[]") + read(1, "[]") + read(2, "[1]"):                   {oracle.OK, oracle.OK},
		read(1, "[]") + read(1, "[1]") + read(0, "[1]") + read(2, "[1]"): {oracle.OK, oracle.OK},
		read(1, "[]") + read(1, "[]") + read(0, "[1]") + read(2, "[1]"):  {oracle.Unknown, oracle.Unknown},
		"3 invoke add 2; 3 ok add 2;" + together:                         {oracle.Unknown, oracle.Unknown},
		"1 invoke read null; 3 invoke add 2; 3 ok add 2; 2 invoke read null; 1 ok read []; 2 ok read [1,2];": {
			oracle.OK, oracle.OK,
		},
		unknown + read(2, "[1,2]") + together: {oracle.OK, oracle.Unknown},
		read(1, "[]") + unanswered:            {oracle.Violation, oracle.Violation},
		read(1, "[]") + unknown + unanswered:  {oracle.Unknown, oracle.Unknown},
		read(1, "[1]") + unknown + unanswered: {oracle.OK, oracle.OK},
	} {
		records, _ := workloadtest.Records(t, strings.ReplaceAll(added+strings.TrimSuffix(text, ";"), " add ", " broadcast "))
		path := filepath.Join(t.TempDir(), "history")
		require.NoError(t, os.WriteFile(path, sample.Lines(records), 0o600))
		for i, options := range []string{"", strict} {
			ask, err := set.Oracle.Build(json.RawMessage(options))
			require.NoError(t, err)
			f, err := ask(oracle.Request{History: path, Complete: true})
			require.NoError(t, err)
			assert.Equal(t, want[i], f.Status, "%s %s: %s", text, options, f.Message)
		}
	}
}

func TestOfAddsWithNoFinalMarksOnlyTheLastReadDecides(t *testing.T) {
	for text, want := range map[string]string{
		"1 invoke read null; 2 invoke read null; 1 ok read []; 2 ok read [1]":                "closing-read",
		"1 invoke read null; 1 ok read []; 3 invoke add 2; 3 info add 2; 4 invoke read null": set.LostAdd,
	} {
		records, _ := workloadtest.Records(t, "0 invoke add 1; 0 ok add 1;"+text)
		path := filepath.Join(t.TempDir(), "history")
		require.NoError(t, os.WriteFile(path, sample.Lines(records), 0o600))
		ask, _ := set.Oracle.Build(nil)
		f, err := ask(oracle.Request{History: path, Complete: true})
		require.NoError(t, err)
		assert.NotEqual(t, oracle.Unknown, f.Status, text)
		assert.Contains(t, string(sample.JSON(f)), want, text)
	}
}

func TestAPassClaimsOnlyThatFinalReadsHeldWhatWasSeen(t *testing.T) {
	f := judge(t, t.TempDir(), inTurn("add 1; read [1]; read []; final read [1]"), strict, nil)
	assert.Contains(t, f.Message, "Each final read held all that earlier reads had shown.")
}
