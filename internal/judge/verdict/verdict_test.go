package verdict

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/judge/evidence"
	"github.com/thesis/thesis/internal/workload/workloadtest"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// sample is the least world that earns a PASS: under a fault on n1, a write
// succeeds at n2 and a read is then tried at n1.
type sample struct {
	evidence.Evidence
	History []oracle.Record
	results []OracleResult
}

var violation = []schema.Finding{{Witness: oracle.Witness{Ops: []oracle.Op{{}}}}}

func passing() *sample {
	t := &sample{}
	t.World = schema.World{
		Nodes:    []schema.Node{{Name: "n1"}, {Name: "n2"}, {Name: "n3"}},
		Workload: schema.Workload{Type: "register", Mix: []schema.Weight{{F: "read"}, {F: "write"}}},
		Oracles:  []schema.Oracle{{Name: "kv"}, {Name: "no-crash"}},
		Require:  schema.Require{WindowWrites: 1, WindowReads: 1, EachOp: 1, FinalReads: 1},
		Faults:   []schema.Fault{{Kind: "proc.kill"}},
	}
	for i, op := range []oracle.Record{
		{Type: oracle.Ok, F: "read", Node: "n2"}, {Type: oracle.Ok, F: "write", Node: "n2"}, {Type: oracle.Fail, F: "read", Node: "n1"},
		{Type: oracle.Ok, F: "write", Node: "n2"}, {Type: oracle.Ok, F: "read", Node: "n3", Final: true},
	} {
		op.Key, op.Index = "k", int64(2*i+1)
		invoke := op
		invoke.Type, invoke.Index = oracle.Invoke, int64(2*i)
		t.History = append(t.History, invoke, op)
	}
	t.Events = []oracle.Event{
		{Type: oracle.EventReady},
		{Type: oracle.EventFault, Index: 2, Fault: 1, Services: []string{"n1"}},
		{Type: oracle.EventProof, Index: 6, Fault: 1, Figures: figures{"exits_reaped": 1}},
		{Type: oracle.EventHeal, Index: 6, Fault: 1},
		{Type: oracle.EventRecovered, Index: 8},
		{Type: oracle.EventPhase, Index: 8, Phase: oracle.PhaseFinal},
		{Type: oracle.EventEnd, Index: 10},
	}
	t.results = []OracleResult{
		{OracleRun: schema.OracleRun{Name: "kv", Status: oracle.OK}, NeedsCertificate: true},
		{OracleRun: schema.OracleRun{Name: "no-crash", Status: oracle.OK}},
		{OracleRun: schema.OracleRun{Name: "kv", Status: oracle.Violation, Control: true}, Violations: violation},
	}
	return t
}

func (tr *sample) decide(t *testing.T) schema.Result {
	tr.Evidence.History, tr.Records = workloadtest.Visit(tr.History), int64(len(tr.History))
	r, err := World(&tr.Evidence, tr.results)
	require.NoError(t, err)
	return r
}

func without(kind oracle.EventType) func(*sample) {
	return func(t *sample) {
		t.Events = slices.DeleteFunc(t.Events, func(e oracle.Event) bool { return e.Type == kind })
	}
}

func problem(code schema.Code) func(*sample) {
	return func(t *sample) { t.Events = append(t.Events, code.Reason("x").Event()) }
}

func TestEachConditionOfAPassIsNeeded(t *testing.T) {
	require.Equal(t, schema.Pass, passing().decide(t).Verdict)
	for name, c := range map[string]struct {
		spoil func(*sample)
		code  schema.Code
	}{
		"never ready":                {without(oracle.EventReady), schema.WorldNotReady},
		"no trailer":                 {without(oracle.EventEnd), schema.StreamBroken},
		"never injected":             {without(oracle.EventFault), schema.FaultNoEffect},
		"no proof":                   {without(oracle.EventProof), schema.FaultNoEffect},
		"never healed":               {without(oracle.EventHeal), schema.FaultNotHealed},
		"never recovered":            {without(oracle.EventRecovered), schema.WorldNotRecovered},
		"a problem":                  {problem(schema.ClientProtocol), schema.ClientProtocol},
		"a problem of no known code": {problem("made.up"), schema.InternalError},
		"the write is unknown":       {func(t *sample) { t.History[3].Type = oracle.Info }, schema.FloorWindow},
		"the write began before":     {func(t *sample) { t.Events[1].Index = 3 }, schema.FloorWindow},
		"the read began after":       {func(t *sample) { t.Events[3].Index = 4 }, schema.FloorWindow},
		"the read went elsewhere":    {func(t *sample) { t.History[4].Node = "n3" }, schema.FloorWindow},
		"the read came first":        {func(t *sample) { t.Events[1].Index, t.History[0].Node, t.History[4].Node = 0, "n1", "n3" }, schema.FloorWindow},
		"only a final read served":   {func(t *sample) { t.History[1].Type = oracle.Fail }, schema.FloorOps},
		"a final read failed":        {func(t *sample) { t.History[9].Type = oracle.Fail }, schema.FloorFinalReads},
		"a key was left unread":      {func(t *sample) { t.History[6].Key = "other" }, schema.FloorFinalReads},
		"an oracle was not heard":    {func(t *sample) { t.results = slices.Delete(t.results, 1, 2) }, schema.OracleUnknown},
		"an oracle hit a limit":      {func(t *sample) { t.results[1].Flaw = schema.OracleLimit.Reason("x") }, schema.OracleLimit},
		"a bad certificate":          {func(t *sample) { t.results[0].BadCertificate = assert.AnError }, schema.OracleBadCertificate},
		"no control":                 {func(t *sample) { t.results = t.results[:2] }, schema.ControlMissed},
		"the control was silent":     {func(t *sample) { t.results[2].Violations = nil }, schema.ControlMissed},
	} {
		spoiled := passing()
		c.spoil(spoiled)
		r := spoiled.decide(t)
		require.Equal(t, schema.Inconclusive, r.Verdict, name)
		assert.Equal(t, c.code, r.Reasons[0].Code, name)
	}
}

func TestAKeyThatDidNotRecoverCostsThePassAndCutsNoWorldShort(t *testing.T) {
	tr := passing()
	problem(schema.WorldNotRecovered)(tr)
	// Only a world that ran to its end has its other lacks for reasons.
	tr.History[9].Type = oracle.Fail
	r := tr.decide(t)
	require.Len(t, r.Reasons, 2)
	assert.Equal(t, schema.WorldNotRecovered, r.Reasons[0].Code)
	assert.True(t, slices.ContainsFunc(r.Checks, func(c schema.Check) bool { return c.Name == "recovered" && !c.Met }))
}

func TestAttemptsAreEnoughOnlyWhenHalfTheNodesAreFaulted(t *testing.T) {
	tr := passing()
	tr.World.Nodes = tr.World.Nodes[:2]
	tr.History[3].Type = oracle.Info
	assert.Equal(t, schema.Pass, tr.decide(t).Verdict)
	tr.History[2].F, tr.History[3].F = "read", "read"
	assert.Equal(t, schema.Inconclusive, tr.decide(t).Verdict, "but there must be attempts")
}

func TestTheHostExcusesACrashAndNeverAWrongAnswer(t *testing.T) {
	tr := passing()
	tr.results[1].Status, tr.results[1].Violations = oracle.Violation, []schema.Finding{{}}
	assert.Equal(t, schema.Fail, tr.decide(t).Verdict)
	problem(schema.HostDiskFull)(tr)
	assert.Equal(t, schema.Inconclusive, tr.decide(t).Verdict)
	without(oracle.EventEnd)(tr)
	tr.results[0].Status, tr.results[0].Violations = oracle.Violation, violation
	assert.Equal(t, schema.Fail, tr.decide(t).Verdict)
}

func TestARunPassesOnlyWhole(t *testing.T) {
	decide := func(planned int, code schema.Code, worlds ...schema.Verdict) schema.Verdict {
		var outcomes []schema.Outcome
		var reasons []schema.Reason
		for _, v := range worlds {
			outcomes = append(outcomes, schema.Outcome{Verdict: v})
		}
		if code != "" {
			reasons = append(reasons, code.Reason("x"))
		}
		v, _ := Run(planned, reasons, outcomes)
		return v
	}
	assert.Equal(t, schema.Pass, decide(2, "", schema.Pass, schema.Pass))
	assert.Equal(t, schema.Inconclusive, decide(0, ""))
	assert.Equal(t, schema.Inconclusive, decide(2, "", schema.Pass))
	assert.Equal(t, schema.BudgetExhausted, decide(2, schema.RunBudget, schema.Pass))
	assert.Equal(t, schema.Inconclusive, decide(2, schema.RunBudget, schema.Inconclusive))
	assert.Equal(t, schema.Fail, decide(3, schema.RunInterrupted, schema.Inconclusive, schema.Fail))
}
