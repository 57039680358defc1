package uniqueids

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/workloadtest"
)

func TestAWitnessNeedsTwoOperationsWithOneID(t *testing.T) {
	for lines, holds := range map[string]bool{
		"generate 1; generate 1.0":                             true,
		"generate null; generate null":                         true,
		"generate {'a':1,'b':2}; generate {'b':2,'a':1}":       true,
		"generate 1; generate '1'":                             false,
		"generate 9007199254740992; generate 9007199254740993": false,
		"info generate null; info generate null":               false,
		"generate null; fail generate null":                    false,
	} {
		_, ops := workloadtest.InTurn(t, strings.Split(lines, ";")...)
		require.Equal(t, holds, confirm(ops, ops) == nil, lines)
		require.Error(t, confirm(append(ops[:1:1], ops[0]), ops), "one operation, cited twice")
	}
}

func TestAPlantedRepeatIsRealAndNeedsTwoIDs(t *testing.T) {
	workloadtest.Plants(t, Type.Checks(nil), "the id 1 is given out twice",
		"generate 1", "info generate 2", "generate 3")
}

func TestAnIDIsAnyValueThatCanBeCompared(t *testing.T) {
	for _, id := range []string{`null`, `1.50`, `18446744073709551616`, `["n1",{"a":false}]`} {
		got, err := generator{}.Complete(generate, []byte(id))
		require.NoError(t, err)
		require.Equal(t, id, string(got))
	}
	for _, id := range []string{``, `1,2`, strings.Repeat("[", 100) + strings.Repeat("]", 100)} {
		_, err := generator{}.Complete(generate, []byte(id))
		require.Error(t, err, id)
	}
}

func TestTheChartCountsTheRepeats(t *testing.T) {
	_, ops := workloadtest.InTurn(t, "generate 1", "generate 2", "info generate 2", "generate 1")
	require.Equal(t, []workload.Line{
		{Name: "new ids", Points: []workload.Point{{At: 1, Value: 1}, {At: 3, Value: 2}}},
		{Name: "repeats", Points: []workload.Point{{At: 1}, {At: 7, Value: 1}}},
	}, chart(nil, nil, ops).Lines)
	require.Equal(t, []string{"generate → 1"}, Type.Steps(ops[0]))
}
