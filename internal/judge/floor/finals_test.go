package floor_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/judge/floor"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

func TestANodeThatServesNoFinalReadCostsThePass(t *testing.T) {
	lackAfter := func(servedBy string, atB ...oracle.Type) error {
		tracker, err := floor.New(schema.World{
			Nodes:    []schema.Node{{Name: "a"}, {Name: "b"}},
			Workload: schema.Workload{Type: "register"}, Require: schema.Require{FinalReads: 1},
		})
		require.NoError(t, err)
		read := func(asked, answered string, outcome oracle.Type) {
			tracker.Record(oracle.Record{Type: oracle.Invoke, F: "read", Key: "k", Node: asked, Final: true})
			tracker.Record(oracle.Record{Type: outcome, F: "read", Key: "k", Node: answered, Final: true})
		}
		read("a", "a", oracle.Ok)
		for _, outcome := range atB {
			read("b", servedBy, outcome)
		}
		_, lack := tracker.Finals()
		return lack
	}
	require.NoError(t, lackAfter("b", oracle.Info, oracle.Ok))
	require.ErrorContains(t, lackAfter("b", oracle.Info, oracle.Fail), "b served no final read of k")
	require.NoError(t, lackAfter("a", oracle.Ok), "a node may send its client to the leader")
}

func TestEachNodeMustServeEveryKey(t *testing.T) {
	tracker, err := floor.New(schema.World{Workload: schema.Workload{Type: "register"}, Require: schema.Require{FinalReads: 1}})
	require.NoError(t, err)
	read := func(node, key string, outcome oracle.Type) error {
		tracker.Record(oracle.Record{Type: oracle.Invoke, F: "read", Key: key, Node: node, Final: true})
		tracker.Record(oracle.Record{Type: outcome, F: "read", Key: key, Node: node, Final: true})
		_, lack := tracker.Finals()
		return lack
	}
	require.NoError(t, read("a", "k0", oracle.Ok))
	require.NoError(t, read("a", "k1", oracle.Ok))
	require.ErrorContains(t, read("b", "k0", oracle.Ok), "b served no final read of k1")
	require.ErrorContains(t, read("b", "k1", oracle.Fail), "b served no final read of k1")
	require.NoError(t, read("b", "k1", oracle.Ok))
}
