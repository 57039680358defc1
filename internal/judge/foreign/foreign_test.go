package foreign_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/judge/foreign"
	"github.com/thesis/thesis/internal/oracle/builtin"
	"github.com/thesis/thesis/internal/oracle/sample"
	workloads "github.com/thesis/thesis/internal/workload/all"
	"github.com/thesis/thesis/pkg/oracle"
)

const (
	register = "linearizable-kv"
	lists    = "list-append"
	weak     = `,"consistency":"read-committed"`
)

// judge has the oracle and the runner each read a history. more is what its options have besides brief.
func judge(t *testing.T, name, more, path string) (oracle.Finding, *foreign.History) {
	t.Helper()
	options := []byte(`{"brief":true` + more + "}")
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	h, err := foreign.Read(file, name, options, 1<<30)
	require.NoError(t, err)
	f := builtin.Judge(oracle.Request{Oracle: name, History: path, Complete: true, Options: options})
	require.NotEqual(t, oracle.Invalid, f.Status, f.Message)
	return f, h
}

// script writes a history. "1 invoke write 2" is one record, and "ok write 2" a whole operation.
// Either may end in its times, as "@5" or "@5 @6", and in "final".
func script(t *testing.T, records string) string {
	var text strings.Builder
	write := func(process, kind, rest, time string) {
		f, value, _ := strings.Cut(strings.TrimSpace(rest), " ")
		value = strings.Replace(value, " final", " :final true", 1)
		fmt.Fprintf(&text, "{:process %s :type :%s :f :%s :value %s :time %s}\n", process, kind, f, value, time)
	}
	for i, r := range strings.Split(records, ";") {
		parts := append(strings.Split(strings.TrimSpace(r), " @"), "nil", "nil")
		first, rest, _ := strings.Cut(parts[0], " ")
		if first[0] <= '9' {
			kind, rest, _ := strings.Cut(rest, " ")
			write(first, kind, rest, parts[1])
		} else {
			write(fmt.Sprint(100+i), "invoke", rest, parts[1])
			write(fmt.Sprint(100+i), first, rest, parts[2])
		}
	}
	path := filepath.Join(t.TempDir(), "history")
	require.NoError(t, os.WriteFile(path, []byte(text.String()), 0o600))
	return path
}

func TestAValidHistoryMustShowAWriteTakingEffect(t *testing.T) {
	for _, c := range []struct {
		oracle, options, history string
		shows                    bool
	}{
		{register, "", "fail write 1; ok read nil", false},
		{register, "", "info write 1; ok read nil", false},
		{register, "", "ok read nil; ok write 1", false},
		{register, "", "ok cas [nil 1]", false},
		{register, "", "1 invoke write 1; ok read nil; 1 ok write 1", false},
		{register, "", "ok write [:a 1]; ok read [:b nil]", false},
		{register, `,"initial":0.0`, "fail write 1; ok read 0", false},
		{register, `,"initial":0`, "ok write 0; ok read 0", false},
		{register, `,"initial":0`, "ok cas [0 0]; ok read 0; fail write 1", false},
		{register, `,"initial":0`, "ok write nil; ok read nil", true},
		{register, "", "info write 1; ok read 1", true},
		{register, "", "ok write 1; ok write nil; ok read nil", false},
		{register, "", "ok cas [nil 1]; ok cas [1 2]", true},
		{register, "", "fail write [:a 1]; ok read [:a nil]; ok write [:b 1]; ok read [:b 1]", true},
		{"kv-append", "", `fail put "a"; info append "b"; ok get ""; ok get nil; ok put "c"`, false},
		{"kv-append", "", `info append "b"; ok get "b"`, true},
		{"mutex", "", "fail acquire nil; info acquire nil; fail release nil", false},
		{"kv-append", "", `ok append ""; ok get ""`, false},
		{"mutex", "", "ok acquire nil", false},
		{"mutex", "", "fail acquire nil; ok acquire nil", false},
		{"mutex", "", "1 invoke acquire nil; ok acquire nil; 1 fail acquire nil", true},
		{"mutex", "", "ok acquire nil; fail acquire nil", true},
		{"mutex", "", "info acquire nil; ok release nil", true},
		{"set", "", "fail add 1; info add 2; ok read []; ok read nil", false},
		{"set", "", "info add 2; ok read [2]", true},
		{lists, "", "fail txn [[:append 1 1]]; ok txn [[:r 1 nil]]; ok txn [[:append 1 2]]", false},
		{lists, weak, "ok txn [[:append 1 1]]; ok txn [[:r 1 []]]", false},
		{lists, weak, "ok txn [[:append 1 1] [:r 1 [1]]]; ok txn [[:r 1 []]]", false},
		{lists, weak, "ok txn [[:append 1 1] [:r 1 [1]]]", false},
		{lists, weak, "info txn [[:append 1 1]]; ok txn [[:append 1 2] [:r 1 [1 2]]]", true},
	} {
		_, h := judge(t, c.oracle, c.options, script(t, c.history))
		assert.Equal(t, c.shows, h.Vacuous == nil, "%s: %v", c.history, h.Vacuous)
	}
}

func TestTimesThatContradictTheLinesAreToldFromRaces(t *testing.T) {
	for why, c := range map[string]struct {
		history    string
		disordered bool
	}{
		"times rise":              {"ok write 1 @0 @1; ok read 1 @1 @2", false},
		"some are missing":        {"ok write 1 @5 @6; ok read 1", false},
		"all are the same":        {"ok write 1 @0 @0; ok read 1 @0 @0", false},
		"integers":                {"ok read nil @5 @6; ok write 1 @0 @0", true},
		"integers past 2^53":      {"ok read nil @9007199254740993 @9007199254740993; ok write 1 @1 @9007199254740992", true},
		"floats":                  {"ok read nil @1.5 @1.75; ok write 1 @1.0 @1.25", true},
		"floats that rise":        {"ok write 1 @-1.5 @-1.25; ok read 1 @-0.5 @2; ok read 1 @2.5 @1e1", false},
		"milliseconds":            {"ok read nil @1700000000000.5 @1700000000001; ok write 1 @1 @1700000000000.25", true},
		"numbers in quotes":       {`ok read nil @"10" @"11.5"; ok write 1 @"8" @"9"`, true},
		"timestamps":              {`ok read nil @"2024-01-01T10:00:00.5Z" @nil; ok write 1 @nil @#inst "2024-01-01T10:00:00Z"`, true},
		"timestamps of two zones": {`ok write 1 @"2024-01-01T12:00:00+02:00" @nil; ok read 1 @nil @"2024-01-01T11:00:00Z"`, false},
		"times of day":            {`ok read nil @"10:00:02.5" @"10:00:03"; ok write 1 @"10:00:01" @"10:00:02"`, true},
		"only invokes have times": {
			"1 invoke read nil @5; 1 ok read nil; 2 invoke write 1 @1; 2 ok write 1; 2 invoke read 1 @2; 2 ok read 1", true},
		"only completions have": {
			"1 invoke read nil; 1 ok read nil @5; 1 invoke read nil; 1 ok read nil @6; ok write 1 @nil @1", true},
		"grouped by key":      {"ok write [:a 1] @5 @6; ok read [:a 1] @7 @8; ok write [:b 1] @1 @9", false},
		"and then by process": {"ok read [:a nil] @5 @6; ok write [:b 1] @1 @2; ok write [:a 1] @3 @4", true},
		"sorted by start":     {"ok write 1 @10 @30; ok read nil @20 @40", true},
		"sorted by end":       {"ok read 1 @20 @30; ok write 1 @10 @40", true},
		"a slight overlap":    {"ok write 1 @1000 @2000; ok read 1 @1990 @3000", false},
		"sorted by type":      {"1 invoke write 1 @10; 2 invoke read nil @30; 1 ok write 1 @20; 2 ok read nil @40", true},
		"a completion raced":  {"1 invoke write 1 @10; 2 invoke read nil @21; 1 ok write 1 @20; 2 ok read nil @40", false},
		"invokes raced":       {"1 invoke read nil @2; 2 invoke read nil @1; 1 ok read nil @4; 2 ok read nil @3", false},
		"an invoke was stamped long before it was sent": {
			"1 invoke read nil @50; ok write 1 @51 @52; 1 ok read 1 @53; ok read 1 @3 @54", false},
		"two files": {"1 invoke read nil @5; ok write 1 @6 @7; 1 ok read 1 @8; ok write 2 @1 @2", true},
	} {
		_, h := judge(t, register, "", script(t, c.history))
		assert.Equal(t, c.disordered, h.Disorder != nil, "%s: %v", why, h.Disorder)
		assert.Empty(t, h.Notes, why)
	}
}

func TestALogsOwnTimesCount(t *testing.T) {
	const line = "2020-01-02 03:04:05,%03d{GMT}\tINFO\t[jepsen worker %d] jepsen.util: %[2]d\t:%s\t:read\tnil\n"
	for second, disordered := range map[int]bool{100: true, 700: false} {
		log := fmt.Sprintf(line, 500, 1, "invoke") + fmt.Sprintf(line, 600, 1, "ok") +
			fmt.Sprintf(line, second, 2, "invoke") + fmt.Sprintf(line, second+1, 2, "ok")
		h, err := foreign.Read(strings.NewReader(log), register, []byte("{}"), 1<<30)
		require.NoError(t, err)
		assert.Equal(t, disordered, h.Disorder != nil, log)
	}
}

func TestDisorderSparesAVerdictThatOwesNothingToTime(t *testing.T) {
	for _, c := range []struct {
		oracle, history string
		stands          bool
	}{
		{register, "ok write 1 @5 @6; ok read 2 @1 @2", true},
		{register, "ok write 1 @5 @6; ok read nil @1 @2", false},
		{register, "ok read 1 @5 @6; ok write 1 @1 @2", false},
		{register, "ok write 1 @5 @6; ok cas [1 2] @1 @2; ok cas [1 3] @3 @4", true},
		{"kv-append", `ok put "a" @5 @6; ok get "" @1 @2`, false},
		{"kv-append", `ok put "a" @5 @6; ok get "b" @1 @2`, true},
		{"mutex", "ok release nil @5 @6; ok acquire nil @1 @2", false},
		{"set", "ok add 1 @5 @6; ok read [] @1 @2", false},
		{"set", "ok add 1 @5 @6; ok read [2] @1 @2", true},
		{lists, "ok txn [[:append 1 1]] @5 @6; ok txn [[:r 1 []]] @1 @2", false},
		{lists, "fail txn [[:append 1 1]] @5 @6; ok txn [[:r 1 [1]]] @1 @2", true},
	} {
		f, h := judge(t, c.oracle, "", script(t, c.history))
		require.Equal(t, oracle.Violation, f.Status, c.history)
		require.Error(t, h.Disorder, c.history)
		if _, err := h.Confirm(f.Witness); c.stands {
			assert.NoError(t, err, c.history)
		} else {
			assert.ErrorIs(t, err, h.Disorder, c.history)
		}
	}
	for mark, matters := range map[string]bool{"": false, " final": true} {
		_, h := judge(t, lists, weak, script(t, "ok txn [[:append 1 1]] @5 @6; ok txn [[:r 1 []]]"+mark+" @1 @2"))
		assert.Equal(t, matters, h.Disorder != nil, mark)
	}
}

func TestAnyValueCanBeInAWitness(t *testing.T) {
	counter := "ok write 0"
	for i := range 300 {
		counter += fmt.Sprintf("; ok cas [%d %d]", i, i+1)
	}
	for _, c := range []struct{ oracle, options, history string }{
		{register, `,"initial":{"b":"<","a":1.0}`, `ok read {:a 1 :b "<"}; ok write 1; ok read {:a 1 :b "<"}`},
		{register, "", "ok write [\"\xe9\" [1 2]]; ok read [\"\xe9\" nil]"},
		{register, "", counter + "; ok read 299"},
		{register, "", counter + "; info cas [300 301]; ok cas [300 302]; ok read 301"},
		{"mutex", "", strings.Repeat("info release nil; ", 30) + strings.Repeat("ok acquire nil; ", 31) + "ok acquire nil"},
		{"set", "", `ok add {:a 1}; ok add "1"; ok read [1.5 "1" {:a 1}]`},
		{"set", "", `ok add :a; ok add :a; ok read [:a]; ok read []`},
		{lists, "", `ok txn [[:append 1 :a] [:append "1" [2]]]; ok txn [[:r 1 [:a]] [:r "1" nil]]`},
	} {
		f, h := judge(t, c.oracle, c.options, script(t, c.history))
		require.Equal(t, oracle.Violation, f.Status, c.history)
		_, err := h.Confirm(f.Witness)
		assert.NoError(t, err, c.history)
	}
}

func TestTheRunnerHasChecksOfEveryModel(t *testing.T) {
	for _, model := range builtin.Models() {
		_, err := foreign.Read(strings.NewReader(""), builtin.OracleOf(model), []byte("{}"), 1<<30)
		assert.NoError(t, err)
	}
	_, err := foreign.Read(strings.NewReader(""), "no-crash", []byte("{}"), 1<<30)
	assert.ErrorContains(t, err, "no checks")
}

func TestEachControlIsRejectedUnderEveryOption(t *testing.T) {
	path := filepath.Join(t.TempDir(), "control")
	for _, model := range builtin.Models() {
		kind, _ := workloads.JudgedBy(builtin.OracleOf(model))
		if kind.Foreign == nil || kind.Foreign(nil).Control == "" {
			continue
		}
		settings := []string{""}
		for _, o := range slices.Concat(kind.Options, kind.Flags) {
			for _, written := range append([]string{"3", "100", "1ms", "1h"}, o.Choices...) {
				if value, err := o.Read(written); err == nil {
					settings = append(settings, fmt.Sprintf(",%q:%s", o.Name, sample.JSON(value)))
				}
			}
		}
		for _, setting := range settings {
			control := kind.Foreign([]byte(`{"brief":true` + setting + "}")).Control
			require.NoError(t, os.WriteFile(path, []byte(control), 0o600))
			f, _ := judge(t, kind.Oracle, setting, path)
			assert.Equal(t, oracle.Violation, f.Status, model+setting)
		}
	}
}

func TestAWitnessCannotRestOnAReadThatWithinExcuses(t *testing.T) {
	for name, ops := range map[string][3]string{
		"set": {"add 1", "read []", "add 2"},
		lists: {"txn [[:append 1 1]]", "txn [[:r 1 []]]", "txn [[:append 2 1]]"},
	} {
		for form, holds := range map[string]bool{
			"ok %s @1 @2; ok %s final @4 @4; fail %s @20 @21": false,
			"ok %s @1 @2; ok %s final @9 @9; fail %s @20 @21": true,
			"ok %s @1 @2; ok %s final @9 @9; ok %s @20 @21":   false,
			"ok %s @1 @2; ok %s @9 @9; info %s @20 @21":       false,
		} {
			text, options := fmt.Sprintf(form, ops[0], ops[1], ops[2]), map[string]string{lists: weak}[name]
			_, h := judge(t, name, options+`,"within":"5ns"`, script(t, text))
			_, err := h.Confirm(&oracle.Witness{Ops: []oracle.Op{{Invoke: 0}, {Invoke: 2}}})
			assert.Equal(t, holds, err == nil, text)
		}
	}
}

func TestAViolationStandsOnlyIfItsOwnTimesAllowIt(t *testing.T) {
	const interleaved = "1 invoke read nil @1; 2 invoke read nil @2; 1 ok read nil @3; 2 ok read nil @4; "
	for text, stands := range map[string]bool{
		interleaved + "ok read 1 @100 @300; ok write 1 @200 @400":                                       false,
		interleaved + "ok write 1 @100 @300; ok read nil @200 @400":                                     false,
		interleaved + "ok write 1 @100 @300; ok read nil @299 @400":                                     true,
		interleaved + "ok write 1 @100 @300; ok read 2 @200 @400":                                       true,
		"ok write [:a 1] @1 @2; ok read [:a nil] @3 @4; ok read [:b nil] @7 @8; ok read [:b nil] @5 @6": true,
		"ok write [:a 1]; ok read [:a nil]; ok read [:b nil] @7 @8; ok read [:b nil] @5 @6":             false,
	} {
		f, h := judge(t, register, "", script(t, text))
		require.Equal(t, oracle.Violation, f.Status, text)
		if _, err := h.Confirm(f.Witness); stands {
			assert.NoError(t, err, text)
		} else if assert.Error(t, err, text) {
			assert.ErrorIs(t, err, h.Disorder, text)
		}
	}
}
