package evidence

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

func TestPassingACapIsNeverSilent(t *testing.T) {
	w, err := Create(t.TempDir(), []string{"n1"})
	require.NoError(t, err)
	defer w.Close()
	w.history.cap, w.logs["n1"].cap = 8, 8
	for _, write := range []func() error{
		func() error { return w.Log("n1", 0, []byte("12345")) },
		func() error { return w.Record(oracle.Record{}, []byte("1234")) },
	} {
		require.NoError(t, write())
		assert.Equal(t, schema.EvidenceTooLarge, schema.ReasonOf(write(), schema.InternalError).Code)
	}
	assert.ErrorContains(t, w.Log("../x", 0, nil), "cannot name a log")
}

func TestEventsAndLogsShareTheHistorysClock(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, schema.WorldFile), []byte(`{"schema":"thesis.world/1"}`), 0o644))
	w, err := Create(dir, []string{"n1"})
	require.NoError(t, err)
	require.NoError(t, w.Log("n1", 20, []byte("first try\nsecond try\n")))
	for _, e := range []oracle.Event{
		{Time: 10, Type: oracle.EventStart, Service: "n1"},
		{Time: 30, Type: oracle.EventStart, Service: "n1", LogOffset: 10},
		{Time: 40, Type: oracle.EventReady},
		{Time: 50, Type: oracle.EventPhase, Phase: oracle.PhaseLoad},
		{Time: 60, Type: oracle.EventStart, Service: "n1", LogOffset: 21},
	} {
		require.NoError(t, w.Event(e))
	}
	require.NoError(t, w.Close())

	e, err := Load(dir)
	require.NoError(t, err)
	assert.Equal(t, int64(-40), e.Events[0].Time)
	times, err := readLines[schema.LogTime](e.Path(schema.LogTimesFile))
	require.NoError(t, err)
	assert.Equal(t, []schema.LogTime{{Service: "n1", Time: -30}}, times)
	assert.Equal(t, []oracle.Log{{Service: "n1", Path: e.LogPath("n1"), From: 10}}, e.Logs(), "only failed boots are excused")
	assert.Equal(t, []string{"first try", "second try"}, e.LogTail("n1"))
	assert.False(t, e.Complete())
}
