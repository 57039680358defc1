package history_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/history"
)

// exchange is one operation of process 0, in EDN.
func exchange(f, asked, outcome, answered string) string {
	const record = "{:process 0 :type :%s :f :%s :value %s}\n"
	return fmt.Sprintf(record+record, "invoke", f, asked, outcome, f, answered)
}

func TestAKafkaOperationKeepsWhatItWasToldWhateverItsOutcome(t *testing.T) {
	for _, outcome := range []string{"ok", "info", "fail"} {
		ops, err := read(exchange("txn", "[[:send 3 7] [:poll]]", outcome, "[[:send 3 [0 7]] [:poll {3 [[0 7]]}]]"))
		require.NoError(t, err)
		_, err = history.ByKey(ops)
		require.NoError(t, err)
		require.Equal(t, `[["send",3,[0,7]],["poll",{"3":[[0,7]]}]]`, string(ops[0].Value))
		require.Empty(t, ops[0].Key, "two steps are not [key value]")
		require.Nil(t, ops[0].Asked)
	}
	require.Equal(t, []string{`info send [["send",3,7]]`}, gist(t, exchange("send", "[[:send 3 7]]", "info", ":timeout")))
	require.Equal(t, []string{`ok send [["send",3,[0,[1,2]]]]`},
		gist(t, exchange("send", "[[:send 3 [1 2]]]", "ok", "[[:send 3 [0 [1 2]]]]")))
}

func TestAKafkaOperationMustCompleteAsItWasInvoked(t *testing.T) {
	for _, answered := range []string{
		"[[:send 3 [0 8]]]", "[[:send 4 [0 7]]]", "[[:poll {}]]", "[]", "[[:send 3 [0 7]] [:poll]]", "5",
	} {
		_, err := read(exchange("send", "[[:send 3 7]]", "ok", answered))
		require.ErrorContains(t, err, "line 2: this completes with the value", answered)
	}
}

func TestAConsumerIsMovedBySeekingOrByARebalance(t *testing.T) {
	for extra, moved := range map[string]bool{
		"": false, ":seek-to-beginning? false": false, ":rebalance-log []": false,
		":seek-to-beginning? true": true, ":rebalance-log [{:keys [1]}]": true,
	} {
		ops, err := read(exchange("assign", "[1 2]", "ok", "[1 2] "+extra))
		require.NoError(t, err)
		require.Equal(t, moved, ops[0].Moved, extra)
	}
}

func TestOnlyAPollObservesALog(t *testing.T) {
	for text, observes := range map[string]bool{
		exchange("send", "7", "ok", "0"):                                           false,
		exchange("assign", "[1]", "ok", "[1]"):                                     false,
		exchange("txn", "[[:send 1 7]]", "ok", "[[:send 1 [0 7]]]"):                false,
		exchange("poll", "0", "ok", "[]"):                                          true,
		exchange("txn", "[[:send 1 7] [:poll]]", "ok", "[[:send 1 7] [:poll {}]]"): true,
	} {
		ops, err := read(text)
		require.NoError(t, err)
		require.Equal(t, observes, history.Observed(ops), text)
	}
}

func TestAKeyIsTakenOutOfWhatWasAskedToo(t *testing.T) {
	ops, err := read(exchange("send", "[:x 7]", "ok", "[:x 0]"))
	require.NoError(t, err)
	_, err = history.ByKey(ops)
	require.NoError(t, err)
	require.Equal(t, []string{"x", "7", "0"}, []string{ops[0].Key, string(ops[0].Asked), string(ops[0].Value)})

	ops, err = read(exchange("send", "[:x 7]", "ok", "[:y 0]"))
	require.NoError(t, err)
	_, err = history.ByKey(ops)
	require.ErrorContains(t, err, `on key "y", but it was invoked on "x"`)
}

func TestEntriesMayHoldAnyName(t *testing.T) {
	entries := map[string]string{}
	for name, value := range history.Entries([]byte(`{"":[1,2],"a\":,":{"b":3}}`)) {
		entries[history.Text(name)] = string(value)
	}
	require.Equal(t, map[string]string{"": "[1,2]", `a":,`: `{"b":3}`}, entries)
}
