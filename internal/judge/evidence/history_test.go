package evidence

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

func overlapping() []oracle.Record {
	history := []oracle.Record{
		{Process: 1, Type: oracle.Invoke, F: "read", Key: "a", Node: "n1", Final: true},
		{Process: 2, Type: oracle.Invoke, F: "write", Key: "b"},
		{Process: 3, Type: oracle.Invoke, F: "write", Key: "a", Node: "n3"},
		{Process: 2, Type: oracle.Fail, F: "write", Key: "b", Error: "refused"},
		{Process: 1, Type: oracle.Ok, F: "read", Key: "a", Node: "n2"},
	}
	for i := range history {
		history[i].Index, history[i].Time, history[i].Value = int64(i), int64(10*i), []byte{byte('0' + i)}
	}
	return history
}

func stored(t *testing.T, records []oracle.Record) (h History, path string) {
	path = filepath.Join(t.TempDir(), "history.jsonl")
	require.NoError(t, WriteLines(path, records))
	h, n, err := OpenHistory(path)
	require.NoError(t, err)
	require.EqualValues(t, len(records), n)
	return h, path
}

func every(oracle.Op) bool { return true }

func TestAHistoryIsPairedAsItIsInMemory(t *testing.T) {
	want, err := oracle.Pair(overlapping())
	require.NoError(t, err)
	h, _ := stored(t, overlapping())
	ops, err := h.Select(0, every)
	require.NoError(t, err)
	assert.Equal(t, want, ops)

	ops = nil
	require.NoError(t, h.Ops(func(op oracle.Op) { ops = append(ops, op) }))
	assert.Equal(t, []oracle.Op{want[1], want[0], want[2]}, ops, "in the order of their ends")

	for _, spoil := range []func([]oracle.Record){
		func(r []oracle.Record) { r[3].Index = 7 },
		func(r []oracle.Record) { r[2].Process = 1 },
		func(r []oracle.Record) { r[3].Type = "maybe" },
		func(r []oracle.Record) { r[3].Process = 9 },
		func(r []oracle.Record) { r[3].Key = "a" },
		func(r []oracle.Record) { r[3].F = "read" },
	} {
		records := overlapping()
		spoil(records)
		_, refused := oracle.Pair(records)
		require.Error(t, refused)
		h, _ := stored(t, records)
		_, err := h.Select(0, every)
		assert.ErrorContains(t, err, refused.Error())
	}
}

func TestACopyDiffersOnlyInTheValuesGiven(t *testing.T) {
	_, path := stored(t, overlapping())
	require.NoError(t, CopyHistory(path, path+".copy", workload.Planted{Values: map[int64]json.RawMessage{4: []byte("[7]")}}))
	copied, err := readLines[oracle.Record](path + ".copy")
	require.NoError(t, err)
	want := overlapping()
	want[4].Value = []byte("[7]")
	assert.Equal(t, want, copied)
}

func TestAHistoryThatChangesIsNotJudged(t *testing.T) {
	h, path := stored(t, overlapping())
	require.NoError(t, os.Remove(path))
	require.NoError(t, WriteLines(path, slices.Delete(overlapping(), 4, 5)))
	_, err := h.Select(0, every)
	assert.ErrorContains(t, err, "was changed while it was being judged")
}
