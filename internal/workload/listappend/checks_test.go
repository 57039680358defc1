package listappend

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/workload/workloadtest"
)

const (
	readUncommitted = consistency.ReadUncommitted
	readCommitted   = consistency.ReadCommitted
	snapshot        = consistency.SnapshotIsolation
	serializable    = consistency.Serializable
	strict          = consistency.StrictSerializable
)

var levels = []consistency.Level{readUncommitted, readCommitted, snapshot, serializable, strict}

func TestListWitnessesHoldFromTheirLevelUp(t *testing.T) {
	const never = 0
	for lines, from := range map[string]consistency.Level{
		"txn [['append','a',1]]; txn [['r','a',[1]]]":                                                                             never,
		"info txn [['append','a',1]]; final txn [['r','a',[]]]":                                                                   never,
		"txn [['append','a',1]]; txn [['r','a',[]]]":                                                                              strict,
		"txn [['r','a',[]],['append','b',1]]; txn [['r','b',[]],['append','a',2]]":                                                serializable,
		"txn [['r','a',[]],['append','a',1]]; txn [['r','a',[]],['append','a',2]]":                                                snapshot,
		"txn [['append','a',1],['append','b',2]]; txn [['r','a',[1]],['r','b',[]]]":                                               snapshot,
		"txn [['append','a',1]]; final txn [['r','a',[]]]":                                                                        readUncommitted,
		"info txn [['append','a',1],['append','b',2]]; txn [['r','a',[1]]]; final txn [['r','b',[]]]":                             readCommitted,
		"info txn [['append','a',1]]; final txn [['r','a',[1]]]; final txn [['r','a',[]]]":                                        strict,
		"info txn [['append','a',1]]; final txn [['r','a',[]]]; txn [['r','a',[1]]]":                                              never,
		"fail txn [['append','a',1]]; txn [['r','a',[1]]]":                                                                        readCommitted,
		"txn [['append','a',1],['append','a',2]]; txn [['r','a',[1]]]":                                                            readCommitted,
		"txn [['append','a',1],['r','a',[]]]":                                                                                     readCommitted,
		"txn [['append','a',1],['r','b',[2]]]; txn [['append','b',2],['r','a',[1]]]":                                              readCommitted,
		"txn [['append','a',1],['append','b',2]]; txn [['append','a',3],['append','b',4]]; txn [['r','a',[1,3]],['r','b',[4,2]]]": readUncommitted,
	} {
		_, ops := workloadtest.InTurn(t, strings.Split(lines, ";")...)
		for i, l := range levels {
			holds := level(l.Rules()).confirm(ops, ops) == nil
			require.Equal(t, from != never && i >= slices.Index(levels, from), holds, "%s at %s", lines, l)
		}
	}
}

func TestPlantedAnomaliesAreRealAndNeedAPlace(t *testing.T) {
	for _, l := range consistency.Names {
		want := cmp.Or(map[string]string{"read-uncommitted": "twice", "read-committed": "in reverse"}[l], "misses")
		workloadtest.Plants(t, checks(fmt.Appendf(nil, `{"consistency": %q}`, l)), want,
			"txn [['append','a',1]]", "txn [['append','a',2],['append','b',3]]",
			"txn [['r','a',[1,2]],['r','b',[3]]]", "txn [['append','a',4]]", "txn [['r','a',[1,2,4]]]")
	}
}
