package floor_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/judge/floor"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

func TestIsolationIsNotShownByTransactionsOnOneKey(t *testing.T) {
	lackAfter := func(keys int, across oracle.Type) error {
		tracker, err := floor.New(schema.World{
			Workload: schema.Workload{Type: "list-append", Keys: keys, Mix: []schema.Weight{{F: "append", Weight: 1}, {F: "read", Weight: 1}}},
			Require:  schema.Require{EachOp: 1},
		})
		require.NoError(t, err)
		tracker.Record(oracle.Record{Type: oracle.Ok, F: "txn", Value: []byte(`[["r","k0",[]],["append","k0",1]]`)})
		tracker.Record(oracle.Record{Type: across, F: "txn", Value: []byte(`[["r","k0",[1]],["append","k1",2]]`)})
		_, lack := tracker.Ops()
		return lack
	}
	require.ErrorContains(t, lackAfter(2, oracle.Fail), "read one key and appended to another")
	require.NoError(t, lackAfter(2, oracle.Ok))
	require.NoError(t, lackAfter(1, oracle.Fail))
}

func TestAnOperationThatAMixAsksForCannotBeWaived(t *testing.T) {
	for weight, waived := range map[int]bool{1: true, 50: false} {
		tracker, err := floor.New(schema.World{
			Workload: schema.Workload{Type: "register", Mix: []schema.Weight{{F: "cas", Weight: weight}, {F: "read", Weight: 1}, {F: "write", Weight: 2}}},
			Require:  schema.Require{EachOp: 1},
		})
		require.NoError(t, err)
		tracker.Record(oracle.Record{Type: oracle.Ok, F: "read"})
		tracker.Record(oracle.Record{Type: oracle.Ok, F: "write"})
		tracker.Record(oracle.Record{Type: oracle.Fail, F: "cas", Error: "unsupported"})
		_, lack := tracker.Ops()
		require.Equal(t, waived, lack == nil)
	}
}

func TestIDsFromBeforeRecoveryDoNotMeetTheFloorAfterIt(t *testing.T) {
	tracker, err := floor.New(schema.World{
		Workload: schema.Workload{Type: "unique-ids", Clients: 1},
		Require:  schema.Require{EachOp: 1},
	})
	require.NoError(t, err)
	lackAfter := func(ids int) error {
		for range ids {
			tracker.Record(oracle.Record{Type: oracle.Ok, F: "generate"})
		}
		_, lack := tracker.Ops()
		return lack
	}
	require.ErrorContains(t, lackAfter(10), "0 generate operations after recovery")
	tracker.Event(oracle.Event{Type: oracle.EventRecovered})
	require.ErrorContains(t, lackAfter(3), "at least 4")
	require.NoError(t, lackAfter(1))
}
