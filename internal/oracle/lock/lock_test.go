package lock

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/definition"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/oracle/sample"
	lockload "github.com/thesis/thesis/internal/workload/lock"
	"github.com/thesis/thesis/internal/workload/workloadtest"
	"github.com/thesis/thesis/pkg/oracle"
)

// records reads steps of "PROCESS TYPE F [VALUE]", a nanosecond apart. With "ok!", "fail!" or "info!" as
// its type, a step is also its own invoke. The step "wait" lets 100 ns pass.
func records(text string) (all []oracle.Record) {
	now := int64(0)
	for step := range strings.SplitSeq(text, ";") {
		words := append(strings.Fields(step), history.Null)
		if words[0] == "wait" {
			now += 100
			continue
		}
		add := func(kind, value string) {
			process, _ := strconv.ParseInt(words[0], 10, 64)
			now++
			all = append(all, oracle.Record{
				Index: int64(len(all)), Time: now, Process: process, Type: oracle.Type(kind),
				F: words[2], Value: []byte(value),
			})
		}
		kind, whole := strings.CutSuffix(words[1], "!")
		if whole && words[2] == release {
			add("invoke", words[3])
		} else if whole {
			add("invoke", history.Null)
		}
		add(kind, words[3])
	}
	return all
}

func optionsOf(d time.Duration) json.RawMessage {
	if d == 0 {
		return nil
	}
	return sample.JSON(map[string]string{"lease": d.String()})
}

// judge asks the oracle, and has the runner confirm each witness and find no PASS vacuous.
func judge(t *testing.T, all []oracle.Record, d time.Duration) (f oracle.Finding, classes []string) {
	t.Helper()
	text := sample.Lines(all)
	ops := sample.Ops(text)
	f, err := check(definition.History{Ops: ops}, options{Lease: lease(d)})
	require.NoError(t, err)
	var found history.Violations
	found.Add(&f)
	for _, a := range found {
		flaw := lockload.Type.Checks(optionsOf(d)).Confirm(a.Witness.Ops, sample.Bare(ops))
		require.NoError(t, flaw, "%s\n%s", a.Message, text)
		require.NotEmpty(t, lockload.Type.Anomalies[a.Class].Meaning)
		classes = append(classes, a.Class)
	}
	if groups, _ := history.ByKey(ops); f.Status == oracle.OK {
		require.NoError(t, lockload.Type.Foreign(nil).Vacuity(groups), "%s", text)
	}
	return f, classes
}

// contended is a hold that turns an acquire away.
const contended = "0 ok! acquire; 9 fail! acquire;"

func TestVerdicts(t *testing.T) {
	const fenced, leased = "0 ok! acquire 1; 9 fail! acquire;", 50 * time.Nanosecond
	for _, c := range []struct {
		lease       time.Duration
		steps, want string
	}{
		{0, contended + "0 ok! release; 1 ok! acquire", "ok: fencing was not tested"},
		{0, contended + "1 ok! acquire", "two-holders: Nothing released"},
		{0, contended + "1 ok! acquire; 0 ok! release", "two-holders: invoked only after"},
		{0, contended + "0 invoke release; 1 ok! acquire; 0 ok release", "ok: 2 holds and 1 acquire"},
		{0, contended + "0 fail! release; 1 ok! acquire", "two-holders: (#4) failed"},
		{0, contended + "1 ok! acquire; 0 fail! release", "two-holders: (#6) failed"},
		{0, fenced + "3 fail! release 1; 0 ok! acquire 2", "two-holders: (#4) failed"},
		{0, contended + "0 fail! release; 0 info! release; 1 ok! acquire", "ok: "},
		{0, contended + "0 ok! acquire", "two-holders: Process 0 made both"},
		{0, contended + "0 fail! release; 0 ok! acquire", "ok: reentrant"},
		{0, contended + "0 ok! release; 1 fail! acquire; 2 fail! acquire; 1 fail! acquire", "ok: never-freed"},
		{0, "1 info! acquire;" + contended + "0 info! release; 2 ok! acquire", "ok: 2 operations"},
		{0, "0 ok! acquire; 0 ok! release; 1 ok! acquire", "unknown: could not have been seen"},
		{0, "0 ok! acquire; 0 fail! acquire", "unknown: could not have been seen"},
		{0, "0 ok! acquire; 1 invoke acquire; 0 ok! release; 1 ok acquire", "ok: 1 acquire that met one"},
		{0, "0 invoke acquire; 1 invoke acquire; wait; 0 ok acquire; 0 ok! release; 1 ok acquire", "unknown: seen"},

		{0, contended + "0 info! release; 1 ok! acquire; 2 ok! acquire", "two-holders: #6"},
		{0, contended + "0 info! release; 3 ok! release; 1 ok! acquire; 2 ok! acquire", "unknown: the release #4"},
		{0, contended + "1 ok! release; 2 ok! acquire", "unknown: the release #4"},
		{0, contended + "1 fail! release; 2 ok! acquire", "two-holders: #6"},
		{0, contended + "0 ok! release; 3 info! release; 1 ok! acquire", "ok: stray-release"},
		{0, "3 info! release;" + contended + "0 ok! release", "unknown: may have ended 1 hold"},
		{0, fenced + "0 info! release 1; 3 ok! release 1; 1 ok! acquire 2; 2 ok! acquire 3", "two-holders: #8"},
		{0, fenced + `3 ok! release "1"; 1 ok! acquire 2`, "ok: Tokens only grew"},

		{leased, contended + "1 ok! acquire", "two-holders: within the lease of 50ns"},
		{leased, contended + "wait; 1 ok! acquire", "ok: 2 holds"},
		{leased, contended + "1 invoke acquire; wait; 1 ok acquire", "ok: late-grant"},
		{leased, "0 invoke acquire; wait; 0 ok acquire; 1 fail! acquire", "unknown: longer than the lease"},
		{leased, "0 ok! acquire; wait; 1 fail! acquire", "unknown: could not have been seen"},
		{leased, contended + "wait; 1 ok! acquire; 0 ok! release; 2 ok! acquire", "unknown: the release #6"},
		{leased, contended + "0 info! release; 1 ok! acquire; 2 ok! acquire", "two-holders: #6"},
		{leased, fenced + "wait; 1 ok! acquire 2; 0 ok! release 1; 2 ok! acquire 3", "two-holders: #4"},
		{4, "0 invoke acquire; 8 info! acquire; 1 ok! acquire; 0 ok acquire", "ok: late-grant"},
		{5, "0 invoke acquire; 8 info! acquire; 1 ok! acquire; 0 ok acquire", "two-holders: Nor can the second"},

		{0, "0 ok! acquire 2; 0 ok! release 2; 1 ok! acquire 1", "stale-token: the token 1 after it had given 2"},
		{0, "1 invoke acquire; 0 ok! acquire 2; 0 ok! release 2; 1 ok acquire 1", "stale-token: came later"},
		{0, `0 ok! acquire 7; 0 ok! release 7; 0 ok! acquire "007"`, "repeated-token: the token 7"},
		{0, "0 ok! acquire 2; 1 ok! acquire 1; 2 ok! acquire 1", "two-holders stale-token repeated-token: "},
		{0, fenced + "0 ok! acquire 1", "ok: reentrant"},
		{0, fenced + "0 ok! acquire 2", "two-holders: Process 0 made both"},
		{0, fenced + "0 fail! release 1; 0 ok! acquire 2", "ok: reentrant"},
		{leased, fenced + "0 ok! acquire 1", "ok: reentrant"},
		{leased, fenced + "wait; 0 ok! acquire 1", "repeated-token: "},
		{leased, fenced + "0 info! acquire; wait; 0 ok! acquire 1", "ok: reentrant"},
		{leased, fenced + "wait; 0 ok! acquire 2; 0 ok! release; 1 ok! acquire 3", "ok: grew"},
		{0, fenced + "0 ok! release 1; 0 ok! acquire 2; 0 ok! release 1; 1 ok! acquire 3", "two-holders: #6"},
		{0, fenced + "0 ok! release 77; 1 ok! acquire 2", "ok: grew"},
		{0, fenced + "0 ok! release 1; 1 ok! acquire", "ok: no-token"},
		{0, `0 ok! acquire -10; 9 fail! acquire; 0 ok! release; 0 ok! acquire -9; 0 ok! release;
			0 ok! acquire 9; 0 ok! release; 0 ok! acquire "10"`, "ok: grew"},
		{0, "0 ok! acquire 18446744073709551617; 0 ok! release; 0 ok! acquire 18446744073709551616", "stale-token: "},
	} {
		f, classes := judge(t, records(c.steps), c.lease)
		verdict, says, _ := strings.Cut(c.want, ": ")
		if classes == nil {
			classes = []string{string(f.Status)}
		}
		assert.Equal(t, verdict, strings.Join(classes, " "), c.steps)
		assert.Contains(t, string(sample.JSON(f)), says, c.steps)
	}
}

func TestOnlyHeldCountsAsContentionWhereTheClientKnowsTheWord(t *testing.T) {
	all := records("8 fail! acquire;" + contended + "0 ok! release")
	all[1].Error = heldError
	f, _ := judge(t, all, 0)
	assert.Equal(t, oracle.Unknown, f.Status)
	all[5].Error = heldError
	f, _ = judge(t, all, 0)
	assert.Equal(t, oracle.OK, f.Status)
}

func TestWithoutContentionOnlyAForeignHistoryOfTokensPasses(t *testing.T) {
	for _, c := range []struct {
		steps   string
		foreign bool
		want    oracle.Status
	}{
		{"0 ok! acquire 1; 0 ok! release 1; 1 ok! acquire 2", true, oracle.OK},
		{"0 ok! acquire 1; 0 ok! release 1; 1 ok! acquire 2", false, oracle.Unknown},
		{"0 ok! acquire; 0 ok! release; 1 ok! acquire", true, oracle.Unknown},
	} {
		f, err := check(definition.History{Ops: sample.Ops(sample.Lines(records(c.steps))), Foreign: c.foreign}, options{})
		require.NoError(t, err)
		assert.Equal(t, c.want, f.Status, c.steps)
		assert.Contains(t, string(sample.JSON(f)), "two holders could not have been seen")
	}
}

func TestBadInputIsRefusedByItsLine(t *testing.T) {
	const invoke = "{:process 0 :type :invoke :f :acquire}\n"
	for text, want := range map[string]string{
		"{:process 0 :type :invoke :f :add :value 1 :time 1} {:process 0 :type :ok :time 2}": `line 1: f is "add"`,
		invoke + `{:process 0 :type :ok}`:         "this history has none",
		invoke + `{:process 0 :type :ok :time 2}`: "line 1: lease needs the time",
		"{:process 0 :type :invoke :f :acquire :time 1}\n" +
			`{:process 0 :type :ok :time 2 :value "a"}`: `line 2: an acquire returned "a"`,
	} {
		_, err := check(definition.History{Ops: sample.Ops([]byte(text))}, options{Lease: 1})
		assert.ErrorContains(t, err, want)
	}
	_, err := Oracle.Build([]byte(`{"lease":"-1s"}`))
	assert.ErrorContains(t, err, "lease is a duration above 0s")
}

func TestTheControlsAreRejectedUnderAnyLease(t *testing.T) {
	for _, d := range []time.Duration{0, 1, time.Hour} {
		control := sample.Ops([]byte(lockload.Type.Foreign(nil).Control))
		f, err := check(definition.History{Ops: control}, options{Lease: lease(d)})
		require.NoError(t, err)
		assert.Equal(t, TwoHolders, f.Class)
	}
	for steps, class := range map[string]string{
		contended + "0 ok! release":                                     TwoHolders,
		"0 ok! acquire 4; 1 fail! acquire; 0 info! release 4":           TwoHolders,
		"0 ok! acquire; 1 invoke acquire; 0 ok! release; 1 ok acquire":  RepeatedToken,
		"3 info! release;" + contended + "0 ok! release; 1 ok! acquire": RepeatedToken,
	} {
		all := records(steps)
		_, planted := workloadtest.Plant(t, lockload.Type.Checks(nil), all)
		ops := make([]*history.Op, len(planted))
		for i, op := range planted {
			ops[i] = &history.Op{Op: op}
		}
		f, err := check(definition.History{Ops: ops}, options{})
		require.NoError(t, err)
		assert.Equal(t, class, f.Class, steps)
	}
}

func TestTheSampleIsValid(t *testing.T) {
	f, _ := judge(t, sample.Lock(2000), 0)
	assert.Equal(t, oracle.OK, f.Status, f.Message)
}

func TestALockIsCalledNeverFreedOnlyWhereNobodyMayHoldIt(t *testing.T) {
	for _, steps := range []string{"0 info! release", "0 fail! release", "0 ok! release; 3 info! acquire"} {
		f, _ := judge(t, records(contended+steps+strings.Repeat("; 1 fail! acquire", 3)), 0)
		assert.Equal(t, oracle.OK, f.Status, steps)
		assert.NotContains(t, string(sample.JSON(f)), "never-freed", steps)
	}
}

func TestALeaseIsNotMeasuredInTimesOfAnotherUnit(t *testing.T) {
	for _, c := range []struct {
		first, step int64
		unit        string
	}{
		{17e8, 3, "seconds"}, {17e11, 3e3, "milliseconds"}, {17e14, 3e6, "microseconds"},
		{17e17, 1e9, ""}, {1e9, 1e9, ""}, {17e8, 1e6, ""}, {17e14, 2e9, ""}, {1, 1, ""},
	} {
		all := records("0 ok! acquire 1; 1 ok! acquire 2")
		for i := range all {
			all[i].Time = c.first + int64(i)*c.step
		}
		h := definition.History{Ops: sample.Ops(sample.Lines(all)), Foreign: true}
		if _, err := check(h, options{Lease: lease(5 * time.Second)}); c.unit == "" {
			assert.NoError(t, err, c)
		} else {
			assert.ErrorContains(t, err, "look like "+c.unit+" since 1970")
		}
	}
}
