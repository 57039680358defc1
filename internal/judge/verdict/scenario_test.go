package verdict

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// scripted passes, by a scenario that was refused once and accepted that.
func scripted(end oracle.Event) *sample {
	t := passing()
	t.World.Faults, t.World.Scenario = nil, &schema.Scenario{File: "s.js", Source: "inject()\n  assert(no)\n", MinFaults: 1}
	t.Events = append(t.Events,
		oracle.Event{Type: schema.EventRefusal, Figures: figures{"refusal": 1}},
		oracle.Event{Type: schema.EventAccept, Figures: figures{"refusal": 1}},
		end)
	return t
}

func lastEvent(change func(*oracle.Event)) func(*sample) {
	return func(t *sample) { change(&t.Events[len(t.Events)-1]) }
}

func TestEachConditionOfAScenariosPassIsNeeded(t *testing.T) {
	end := oracle.Event{Type: schema.EventScenarioEnd}
	require.Equal(t, schema.Pass, scripted(end).decide(t).Verdict)
	for name, c := range map[string]struct {
		spoil func(*sample)
		code  schema.Code
	}{
		"no end":                  {without(schema.EventScenarioEnd), schema.ScenarioUnfinished},
		"an exception":            {lastEvent(func(e *oracle.Event) { e.Code = string(schema.ScenarioError) }), schema.ScenarioError},
		"an end of no known code": {lastEvent(func(e *oracle.Event) { e.Code = "made.up" }), schema.InternalError},
		"not accepted":            {without(schema.EventAccept), schema.ScenarioRefused},
		"another was accepted":    {func(t *sample) { t.Events[len(t.Events)-2].Figures["refusal"] = 2 }, schema.ScenarioRefused},
		"no fault":                {without(oracle.EventFault), schema.FloorFaults},
		"too few faults":          {func(t *sample) { t.World.Scenario.MinFaults = 2 }, schema.FloorFaults},
		"no proof":                {without(oracle.EventProof), schema.FaultNoEffect},
		"never healed":            {without(oracle.EventHeal), schema.FaultNotHealed},
		"an idle window":          {func(t *sample) { t.History[3].Type = oracle.Info }, schema.FloorWindow},
	} {
		spoiled := scripted(end)
		c.spoil(spoiled)
		r := spoiled.decide(t)
		require.Equal(t, schema.Inconclusive, r.Verdict, name)
		assert.Equal(t, c.code, r.Reasons[0].Code, name)
	}
}

func TestAnAssertionFailsUnlessItsPremiseIsInDoubt(t *testing.T) {
	assertion := oracle.Event{Type: schema.EventAssertion, Message: "why", Figures: figures{"line": 2}}
	r := scripted(assertion).decide(t)
	require.Equal(t, schema.Fail, r.Verdict)
	assert.Equal(t, "scenario/s.js:2", r.Violations[0].String())
	assert.Equal(t, oracle.Witness{Events: []oracle.Event{assertion}, Steps: []oracle.Step{{Text: "s.js:2: assert(no)"}}}, r.Violations[0].Witness)

	for name, doubt := range map[string]func(*sample){
		"a refusal":     without(schema.EventAccept),
		"no proof":      without(oracle.EventProof),
		"a killed node": problem(schema.NodeKilled),
	} {
		doubted := scripted(assertion)
		doubt(doubted)
		assert.Equal(t, schema.Inconclusive, doubted.decide(t).Verdict, name)
	}
}
