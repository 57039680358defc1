package judge

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/pkg/oracle"
)

// inTurn makes a history of operations that do not overlap, each "F VALUE" on one
// key, after "final", "fail" or "info" if it is that.
func inTurn(t *testing.T, lines ...string) (history []oracle.Record, ops []oracle.Op) {
	t.Helper()
	for _, line := range lines {
		words := strings.Fields(strings.ReplaceAll(line, "'", `"`))
		r := oracle.Record{Index: int64(len(history)), Type: oracle.Invoke, F: words[len(words)-2], Value: json.RawMessage(words[len(words)-1]), Final: words[0] == "final"}
		history = append(history, r)
		if r.Index, r.Type = r.Index+1, oracle.Ok; len(words) > 2 && !r.Final {
			r.Type = oracle.Type(words[0])
		}
		history = append(history, r)
	}
	ops, err := oracle.Pair(history)
	require.NoError(t, err)
	return history, ops
}

func TestSetWitnesses(t *testing.T) {
	for lines, holds := range map[string]bool{
		"add 1; final read []":      true,
		"add 1; read []":            false,
		"info add 1; final read []": false,
		"add 1; final read [1]":     false,
		"fail add 1; read [1]":      true,
		"read [1]; add 1":           true,
		"info add 1; read [1]":      false,
	} {
		_, ops := inTurn(t, strings.Split(lines, ";")...)
		require.Equal(t, holds, confirmSet(ops, ops) == nil, lines)
	}
}

var levels = []level{readCommitted, snapshot, serializable, ""}

func TestListWitnessesHoldFromTheirLevelUp(t *testing.T) {
	const never = "never"
	for lines, from := range map[string]level{
		"txn [['append','a',1]]; txn [['r','a',[1]]]":                                                                             never,
		"info txn [['append','a',1]]; final txn [['r','a',[]]]":                                                                   never,
		"txn [['append','a',1]]; txn [['r','a',[]]]":                                                                              "",
		"txn [['r','a',[]],['append','b',1]]; txn [['r','b',[]],['append','a',2]]":                                                serializable,
		"txn [['r','a',[]],['append','a',1]]; txn [['r','a',[]],['append','a',2]]":                                                snapshot,
		"txn [['append','a',1],['append','b',2]]; txn [['r','a',[1]],['r','b',[]]]":                                               snapshot,
		"txn [['append','a',1]]; final txn [['r','a',[]]]":                                                                        readCommitted,
		"info txn [['append','a',1],['append','b',2]]; txn [['r','a',[1]]]; final txn [['r','b',[]]]":                             readCommitted,
		"info txn [['append','a',1]]; final txn [['r','a',[1]]]; final txn [['r','a',[]]]":                                        "",
		"info txn [['append','a',1]]; final txn [['r','a',[]]]; txn [['r','a',[1]]]":                                              never,
		"fail txn [['append','a',1]]; txn [['r','a',[1]]]":                                                                        readCommitted,
		"txn [['append','a',1],['append','a',2]]; txn [['r','a',[1]]]":                                                            readCommitted,
		"txn [['append','a',1],['r','a',[]]]":                                                                                     readCommitted,
		"txn [['append','a',1],['r','b',[2]]]; txn [['append','b',2],['r','a',[1]]]":                                              readCommitted,
		"txn [['append','a',1],['append','b',2]]; txn [['append','a',3],['append','b',4]]; txn [['r','a',[1,3]],['r','b',[4,2]]]": readCommitted,
	} {
		_, ops := inTurn(t, strings.Split(lines, ";")...)
		for i, l := range levels {
			require.Equal(t, from != never && i >= slices.Index(levels, from), l.confirm(ops, ops) == nil, "%s at %q", lines, l)
		}
	}
}

func TestPlantedAnomaliesAreRealAndNeedAPlace(t *testing.T) {
	check := func(m model, want string, lines ...string) {
		history, ops := inTurn(t, lines...)
		require.Error(t, m.confirm(ops, ops))
		require.Empty(t, m.plant(history[:2], ops[:1], prng.New(1, "test", 0)))
		require.Contains(t, m.plant(history, ops, prng.New(1, "test", 0)), want)
		ops, err := oracle.Pair(history)
		require.NoError(t, err)
		require.NoError(t, m.confirm(ops, ops))
	}
	check(models["set"](nil), "lacks the acknowledged element 1", "add 1", "info add 2", "final read [1,2]")
	for l, want := range map[level]string{readCommitted: "in reverse", snapshot: "misses"} {
		check(listModel(fmt.Appendf(nil, `{"consistency": %q}`, l)), want, "txn [['append','a',1]]", "txn [['append','a',2],['append','b',3]]",
			"txn [['r','a',[1,2]],['r','b',[3]]]", "txn [['append','a',4]]", "txn [['r','a',[1,2,4]]]")
	}
}
