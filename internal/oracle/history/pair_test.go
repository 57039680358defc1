package history_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheValueOfAFailedDequeueIsItsError(t *testing.T) {
	for answered, want := range map[string]string{":exhausted": "exhausted", "nil :error :down": "down", "nil": ""} {
		ops, err := read(exchange("dequeue", "nil", "fail", answered))
		require.NoError(t, err)
		require.Equal(t, want, ops[0].Error)
	}
}

func TestAHistoryThatKeepsItsValuesElsewhereIsRefused(t *testing.T) {
	for _, f := range []string{"enqueue", "dequeue", "drain", "generate"} {
		_, err := read(strings.ReplaceAll(exchange(f, "7", "ok", "7"), ":value", ":id"))
		require.ErrorContains(t, err, `"value", which is where its`, f)
	}
}

func TestABroadcastIsAnAdd(t *testing.T) {
	ops, err := read(exchange("broadcast", "7", "ok", "7") + exchange("read", "nil :final? true", "ok", "[7]"))
	require.NoError(t, err)
	require.Equal(t, "add", ops[0].F)
	require.True(t, ops[1].Final)
	require.Equal(t, []string{"info add 7"}, gist(t, "0\t:invoke\t:broadcast\t7\n0\t:info\t:broadcast\t7\n"))
}
