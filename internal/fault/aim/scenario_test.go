package aim

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/fault"
	"github.com/thesis/thesis/pkg/schema"
)

func scenarioWorld(seed int64, kinds ...string) schema.World {
	return schema.World{
		Seed: seed, Nodes: []schema.Node{{Name: "n1"}, {Name: "n2"}, {Name: "n3"}, {Name: "n4"}},
		Scenario: &schema.Scenario{File: "test.js", Kinds: kinds},
	}
}

func TestAScenarioDrawsAsAScheduleDoes(t *testing.T) {
	for seed := range int64(20) {
		planned, _, err := scope.Resolve(parse(t, "proc.pause(n2)@1s..3s", "proc.kill(any(2))@2s..3s"), seed)
		require.NoError(t, err)
		paused, err := scope.Next(scenarioWorld(seed), "proc.pause(n2)", 1, nil)
		require.NoError(t, err)
		killed, err := scope.Next(scenarioWorld(seed), "proc.kill(any(2))", 2, []schema.Fault{paused})
		require.NoError(t, err)
		assert.Equal(t, planned[1].Services, killed.Services)
	}
}

func TestOnlyWhatTheFaultsInEffectForbidIsAConflict(t *testing.T) {
	inEffect := []schema.Fault{{Kind: "proc.pause", Target: "n1", Services: []string{"n1"}}}
	for text, conflict := range map[string]bool{
		"proc.kill(n1)": true, "proc.kill(all)": true,
		"proc.kill(n9)": false, "proc.kill(n2)@1s..2s": false, "net.partition(n1, shape=ring)": false,
	} {
		_, err := scope.Next(scenarioWorld(1), text, 2, inEffect)
		require.Error(t, err, text)
		why, _ := errors.AsType[schema.Reason](err)
		assert.Equal(t, conflict, why.Code == schema.FaultConflict, text)
	}
}

func TestAScenarioMustDeclareEachKindThatIsSetUpBeforeBoot(t *testing.T) {
	refused := map[string]bool{}
	for _, k := range fault.Kinds {
		_, err := scope.Next(scenarioWorld(1, k.Name), spell(k, "n1"), 1, nil)
		require.NoError(t, err, k.Name)
		_, undeclared := scope.Next(scenarioWorld(1), spell(k, "n1"), 1, nil)
		_, noNode := scope.Next(scenarioWorld(1, k.Name), spell(k, "proxy"), 1, nil)
		if refused[k.Name] = undeclared != nil; refused[k.Name] {
			assert.ErrorContains(t, undeclared, "declare it: scenario: {file: test.js, kinds: ["+k.Name+"]}")
			assert.ErrorContains(t, noNode, "put proxy in a group")
		} else {
			assert.NoError(t, noNode, k.Name)
		}
	}
	assert.Subset(t, refused, map[string]bool{
		"clock.jump": true, "disk.power": true, "disk.latency": true, "net.loss": false, "fd.limit": false,
	})
}

func TestAScenarioThatHoldsNoActionIsToldHowToGetThem(t *testing.T) {
	f, err := fault.ParseOpen("admin.run(n1, action=compact)")
	require.NoError(t, err)
	_, _, err = scope.WithActions(nil).Resolve([]schema.Fault{f}, 1)
	require.ErrorContains(t, err, "list admin.run under the scenario's kinds")
}
