package listappend

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/workload/workloadtest"
)

func TestATransactionIsOwedOnceItIsAcknowledgedOrAnyOfItIsSeen(t *testing.T) {
	var c committed
	lacks := func(key, list string) int {
		return c.Lacks(request(readOf(key)), EncodeSteps([]Step{{"r", key, json.RawMessage(list)}}))
	}
	acknowledged := StepsOf(json.RawMessage(`[["append","a",1]]`))
	c.send(acknowledged)
	c.send(StepsOf(json.RawMessage(`[["append","a",2],["append","b",3]]`)))
	c.learn(acknowledged)
	require.Equal(t, []int{1, 0, 0}, []int{lacks("a", "[]"), lacks("a", "[1]"), lacks("b", "[]")})

	c.learn(StepsOf(json.RawMessage(`[["r","a",[1,2]]]`)))
	require.Equal(t, []int{1, 1, 0}, []int{lacks("a", "[1,1]"), lacks("b", "[]"), lacks("b", "[3]")})
	require.Equal(t, 2, c.Lacks(request(readOf("a")), nil))
}

func TestALateAppendIsAWitnessOnlyAfterThePromisedTime(t *testing.T) {
	_, ops := workloadtest.InTurn(t, "txn [['append','a',1]]", "txn [['r','a',[]]]")
	ops[1].Start = 2e9
	for within, holds := range map[string]bool{"": false, "1s": true, "2s": false} {
		c := Type.Checks(json.RawMessage(`{"consistency":"serializable","within":"` + within + `"}`))
		require.Equal(t, holds, c.Confirm(ops, ops) == nil, within)
	}
}
