package rwregister

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/oracle/sample"
	"github.com/thesis/thesis/pkg/oracle"
)

func TestTheControlIsWrongAtEveryLevelAndOnlyTwoNeedTime(t *testing.T) {
	ops := sample.Bare(sample.Ops([]byte(control)))
	for _, level := range consistency.Names {
		options := fmt.Appendf(nil, `{"consistency":%q}`, level)
		require.NoError(t, Type.Checks(options).Confirm(ops, ops), level)
		require.Equal(t, sample.Levels[level].RealTime, !foreign(options).Timeless(nil), level)
	}
}

func TestAPassNeedsAReadOfAnothersWrite(t *testing.T) {
	for text, shows := range map[string]bool{
		"1 [:w :x 1] [:r :x 1]; 2 [:r :x nil]": false,
		"1 [:w :x 1]; 2 [:r :x 0]":             false,
		"1 [:w :x 1]; 2 info [:r :x 1]":        false,
		"1 [:w :x 1]; 2 [:r :x 1] [:w :y 1]":   true,
	} {
		require.Equal(t, shows, unseen([][]*history.Op{sample.Transactions(text)}) == nil, text)
	}
}

func TestAnUnknownOutcomeOnAnotherKeyEndsASession(t *testing.T) {
	confirm := level(consistency.StrongSessionSerializable.Rules()).confirm
	for outcome, holds := range map[string]bool{"info": false, "fail": true} {
		ops := sample.Transactions("1 [:w :x 1]; 1 " + outcome + " [:w :y 1]; 1 [:r :x nil]")
		witness := []*history.Op{ops[0], ops[2]}
		require.Equal(t, holds, confirm(sample.Bare(witness), related(ops, witness)) == nil, outcome)
	}
}

func TestEachStepIsAPhrase(t *testing.T) {
	op := oracle.Op{Type: oracle.Ok, F: "txn", Value: json.RawMessage(`[["w","x",1],["r",2,null]]`)}
	require.Equal(t, []string{"write 1 to x", "read 2 → null"}, describe(op))
}
