package log

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/oracle/sample"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/internal/workload/workloadtest"
	"github.com/thesis/thesis/pkg/oracle"
)

const twoSends = "0 invoke send 7; 0 ok send 3; 0 invoke send 8; 0 ok send 5"

func TestAWitnessMustHoldAllThatItNeeds(t *testing.T) {
	_, ops := workloadtest.Records(t, twoSends+"; 1 invoke poll 0; 1 ok poll [[5,8]]; 1 invoke poll 0; 1 ok poll []")
	confirm := Type.Checks(nil).Confirm
	require.NoError(t, confirm([]oracle.Op{ops[0], ops[2]}, ops))
	require.Error(t, confirm(ops[1:3], ops))
	require.Error(t, confirm([]oracle.Op{ops[0], ops[3]}, ops), "that poll may lag")
	ops[3].Final = true
	require.NoError(t, confirm([]oracle.Op{ops[0], ops[3]}, ops))
	ops[0].Key = "another"
	require.Error(t, confirm([]oracle.Op{ops[0], ops[2]}, ops))
}

func TestAPlantedLossIsRealWhereverItFallsAndNeedsAPlace(t *testing.T) {
	checks := Type.Checks(nil)
	for _, sends := range []string{
		"0 invoke send 7; 0 ok send 3; 0 invoke send 8; 0 info send 8",
		"0 invoke send 8; 0 ok send 5; 0 invoke send 7; 0 info send 7",
	} {
		records, ops := workloadtest.Records(t, sends+"; 1 invoke poll 0; 1 ok poll [[3,7],[5,8]]")
		require.Error(t, checks.Confirm(ops, ops))
		says, _ := workloadtest.Plant(t, checks, records)
		require.Empty(t, says)
		records[4].Final, records[5].Final = true, true
		says, ops = workloadtest.Plant(t, checks, records)
		require.Contains(t, says, "lacks the acknowledged record at offset")
		require.NoError(t, checks.Confirm(ops, ops))
	}
}

func TestTheChartMarksTheOffsetAtFault(t *testing.T) {
	_, ops := workloadtest.Records(t, twoSends+"; 1 invoke poll 0; 1 ok poll [[5,8]]")
	var points [][]workload.Point
	for _, line := range chart(nil, ops, ops).Lines {
		points = append(points, line.Points)
	}
	require.Equal(t, [][]workload.Point{
		{{At: 1, Value: 3}, {At: 3, Value: 5}}, {{At: 5, Value: 5}}, {{At: 5, Value: 3}},
	}, points)
	require.Empty(t, chart(nil, ops[:2], ops).Lines)
}

func TestOperationsAreWordedInEitherForm(t *testing.T) {
	_, ops := workloadtest.Records(t, `0 invoke send 7; 0 ok send 3; 0 invoke send 8; 1 invoke poll 2;
		1 ok poll [[3,7]]; 1 invoke poll 4;
		2 invoke txn null; 2 ok txn [["send",1,[3,7]],["poll",{"1":[[3,7]],"2":[]}],["poll"]];
		2 invoke poll null; 2 ok poll [["poll",{}]]; 2 invoke assign [1]`)
	var steps []string
	for _, op := range ops {
		steps = append(steps, Type.Steps(op)...)
	}
	require.Equal(t, []string{
		"send 7 to k → offset 3", "send 8 to k", "poll k from 2 → [[3,7]]", "poll k from 4",
		"send 7 to 1 → offset 3", "poll 1 → [[3,7]]", "poll", "poll → nothing", "assign k [1]",
	}, steps)
}

func TestAHistoryWhosePollsAreAllEmptyIsVacuous(t *testing.T) {
	for value, vacuous := range map[string]bool{
		"[]": true, "[[:poll {1 []}]]": true, "[[:poll]]": true, "[[0 7]]": false, "[[:poll {1 [[0 7]]}]]": false,
	} {
		const poll = "{:process 0 :type :invoke :f :poll} {:process 0 :type :ok :f :poll :value "
		ops := sample.Ops([]byte(poll + value + "}"))
		require.Equal(t, vacuous, emptyLogs([][]*history.Op{ops}) != nil, value)
	}
}
