package counter

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/definition"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/oracle/sample"
	"github.com/thesis/thesis/internal/oracle/search"
	"github.com/thesis/thesis/internal/workload"
	counterload "github.com/thesis/thesis/internal/workload/counter"
	"github.com/thesis/thesis/internal/workload/workloadtest"
	"github.com/thesis/thesis/pkg/oracle"
)

var limits = search.Limits{Steps: definition.DefaultSteps}

// inTurn makes a history of operations that do not overlap, whose records are a nanosecond apart.
func inTurn(t *testing.T, steps string) []oracle.Record {
	all, _ := workloadtest.InTurn(t, strings.Split(steps, ";")...)
	for i := range all {
		all[i].Time = int64(i + 1)
	}
	return all
}

// judge asks the oracle, and has the runner confirm each witness.
func judge(t *testing.T, all []oracle.Record, o options, foreign bool) (f oracle.Finding, classes []string) {
	t.Helper()
	text := sample.Lines(all)
	ops := sample.Ops(text)
	f, err := check(definition.History{Ops: ops, Foreign: foreign, Limits: limits}, o)
	require.NoError(t, err)
	var found history.Violations
	found.Add(&f)
	translated := sample.Bare(ops)
	if foreign {
		translated = counterload.Type.Foreign(nil).Translate(ops, nil)
	}
	for _, a := range found {
		var witness []oracle.Op
		for _, op := range a.Witness.Ops {
			at, _ := workload.Find(translated, op.Invoke)
			witness = append(witness, translated[at])
		}
		rules := fmt.Appendf(nil, `{"consistency":%q,"within":"%dns"}`, o.Consistency, o.Within)
		require.NoError(t, counterload.Type.Checks(rules).Confirm(witness, translated), "%s\n%s", a.Message, text)
		require.NotEmpty(t, counterload.Type.Anomalies[a.Class].Meaning)
		classes = append(classes, a.Class)
	}
	if classes == nil {
		classes = []string{string(f.Status)}
	}
	return f, classes
}

func TestVerdicts(t *testing.T) {
	strict, lax, promised := options{}, options{Consistency: eventual}, options{Consistency: eventual, Within: 2}
	const world, foreign = false, true
	for _, c := range []struct {
		options
		foreign     bool
		steps, want string
	}{
		{strict, world, "read null; add 3; fail add 9; info add 5; read '3'; final read 8", "ok: unknown-adds"},
		{strict, world, "add 3; add 4; final read 4", "lost-add: as if the add of 3 (#0) had not happened"},
		{strict, world, "add 3; read 0", "stale-read: at least 3"},
		{strict, world, "add 3; read 3", "unknown: No final read began after the add of 3"},
		{strict, world, "add 3; add 4; read 10", "overcount: the add of 3 (#0) had been applied twice"},
		{strict, world, "add 3; fail add 4; read 7", "overcount: though it failed"},
		{strict, world, "read 1; add 1", "overcount: at most 0"},
		{strict, world, "read -1", "overcount: at least 0"},
		{strict, world, "add 3; info add 5; final read 5", "impossible-sum: counts 2 from the 1 add"},
		{strict, world, "add 3; info add 5; read 8; read 3", "backward-read: from 8 to 3"},
		{strict, world, "info add 5; read 5; add 7; read 7", "backward-read: at least 12"},
		{strict, world, "add 3; read 0; read 4; final read 0", "lost-add overcount stale-read: "},
		{strict, foreign, "add 3; read 3; add 1", "ok: unread-adds"},
		{strict, foreign, "read 0; add 1", "unknown: No read succeeded after"},
		{strict, foreign, "add 1; info add 1; read 1", "ok: "},
		{strict, foreign, "add 1; info add 1; read 2", "ok: "},
		{strict, foreign, "add 1; info add 1; info add 1; read 2", "unknown: So many adds"},
		{strict, foreign, "add 5; info add -2; read 5; read 3", "ok: "},
		{strict, foreign, "add 5; add -2; read 5", "stale-read: at most 3"},

		{lax, world, "add 3; read 3; read 0; final read 3", "ok: stale-reads"},
		{lax, world, "add 3; read 0", "unknown: No final read"},
		{lax, world, "add 3; read 4; final read 3", "ok: excess-reads"},
		{lax, world, "add 3; read 3; final read 4", "overcount: "},
		{lax, foreign, "add 3; read 0; read 3", "ok: No read is marked final"},
		{lax, foreign, "add 3; read 3; read 0", "lost-add: "},
		{lax, foreign, "add 3; read 0; info add 1; info read null", "unknown: No final read"},
		{lax, world, "add 5; info add 7; final read 12; final read 5", "ok: final-reads-differ"},
		{lax, foreign, "add 3; final read 3; add 1", "unknown: No final read began after the add of 1"},
		{lax, foreign, "add 3; add -5; info add -4; read 3; final read -6; final read -2", "ok: "},
		{lax, foreign, "add 3; add -5; info add -4; final read -3", "impossible-sum: "},

		{promised, foreign, "add 3; read 0; read 3", "ok: "},
		{promised, foreign, "add 3; read 0; read 0; read 3", "late-add: The adds up to #0 were overdue"},
		{promised, foreign, "add 3; final read 0", "unknown: lacks an acknowledged add"},
		{promised, foreign, "info add 5; add 3; final read 5", "unknown: lacks an acknowledged add"},
		{promised, foreign, "add 3; read 3", "ok: within-untested"},
	} {
		f, classes := judge(t, inTurn(t, c.steps), c.options, c.foreign)
		verdict, says, _ := strings.Cut(c.want, ": ")
		assert.Equal(t, verdict, strings.Join(classes, " "), c.steps)
		assert.Contains(t, string(sample.JSON(f)), says, c.steps)
	}
}

func TestBadInputIsRefusedByItsLine(t *testing.T) {
	const most = "1152921504606846976"
	for steps, want := range map[string]string{
		"add 1; write 1":            `line 3: f is "write"`,
		"add 1.5":                   "line 1: the value of this add is 1.5",
		"add 1; read [1]":           "the value of this read is [1]",
		"read 1" + most:             "within ±2^60",
		"add 1; add null":           "the value of this add is null",
		"add 1; info add " + most:   "line 3: with this add",
		"add -1; info add -" + most: "line 3: with this add",
	} {
		_, err := check(definition.History{Ops: sample.Ops(sample.Lines(inTurn(t, steps)))}, options{})
		assert.ErrorContains(t, err, want)
	}
	_, err := Oracle.Build([]byte(`{"consistency":"serializable"}`))
	assert.ErrorContains(t, err, "linearizable or eventual")
}

func TestAFinalReadWithTooManySumsIsNoPass(t *testing.T) {
	steps := "add 1;"
	for i := range 12 {
		steps += "info add " + strconv.Itoa(3<<i+1) + ";"
	}
	ops := sample.Ops(sample.Lines(inTurn(t, steps+"final read 1")))
	h := definition.History{Ops: ops, Limits: search.Limits{Steps: 100}}
	f, err := check(h, options{})
	require.NoError(t, err)
	assert.Equal(t, oracle.Limit, f.Status)
}

func TestTheControlIsRejectedUnderAnyOptions(t *testing.T) {
	for _, o := range []options{{}, {Consistency: eventual}, {Consistency: eventual, Within: 1e12}, {Within: 1e12}} {
		control := sample.Ops([]byte(counterload.Type.Foreign(nil).Control))
		f, err := check(definition.History{Ops: control, Foreign: true, Limits: limits}, o)
		require.NoError(t, err)
		assert.Equal(t, oracle.Violation, f.Status)
	}
}

func TestTheSampleIsValid(t *testing.T) {
	f, _ := judge(t, sample.Counter(2000), options{}, true)
	assert.Equal(t, oracle.OK, f.Status, f.Message)
}

func TestEachOfTheClosingReadsMustBeASumForAPass(t *testing.T) {
	for value, want := range map[string]oracle.Status{
		"0": oracle.Unknown, "4": oracle.Unknown, "9": oracle.Unknown, "3": oracle.OK, "8": oracle.OK,
	} {
		all, _ := workloadtest.Records(t, "0 invoke add 3; 0 ok add 3; 3 invoke add 5; 3 info add 5;"+
			"1 invoke read null; 2 invoke read null; 1 ok read "+value+"; 2 ok read 3")
		f, _ := judge(t, all, options{Consistency: eventual}, true)
		assert.Equal(t, want, f.Status, value)
	}
}
