package wire

import (
	"bytes"
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/judge/evidence"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// unread returns a recorder whose runner takes nothing until read is called.
func unread() (rec *Recorder, read func(Sink) error) {
	from, to := io.Pipe()
	rec = NewRecorder(to, ignore{})
	return rec, func(sink Sink) error {
		go func() { _ = to.CloseWithError(rec.Close()) }()
		return Read(from, sink)
	}
}

func TestNothingWaitsForTheRunner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rec, read := unread()
		line := bytes.Repeat([]byte("0123456"), 1000)
		for range 100 {
			rec.Record(oracle.Record{Type: oracle.Invoke})
			rec.Event(oracle.Event{Type: oracle.EventRole})
			_, _ = rec.Log("n1").Write(line)
		}
		got := &received{}
		require.NoError(t, read(got))
		assert.Equal(t, &received{100, 100, bytes.Repeat(line, 100)}, got)
	})
}

func TestPastItsBoundTheStreamEndsWithAReasonAndNoGap(t *testing.T) {
	for pause, code := range map[time.Duration]schema.Code{
		0: schema.EvidenceTooLarge, 100 * time.Millisecond: schema.HostStalled,
	} {
		synctest.Test(t, func(t *testing.T) {
			rec, read := unread()
			rec.maxBacklog = 100_000
			for range 200 {
				rec.Record(oracle.Record{Type: oracle.Invoke})
				_, _ = rec.Log("n1").Write(make([]byte, 1000))
				time.Sleep(pause)
			}
			<-rec.Overflowed()
			size, _ := rec.out.backlog()
			assert.InDelta(t, rec.maxBacklog, size, 1000)
			got := &received{}
			assert.Equal(t, code, schema.ReasonOf(read(got), "").Code)
			assert.Greater(t, got.records, 80)
			assert.InDelta(t, got.records, len(got.log)/1000, 1)
		})
	}
}

func TestALogIsQueuedOnlyUntilItPassesItsCap(t *testing.T) {
	rec, read := unread()
	rec.logged["n1"] = evidence.MaxLog - 1
	for _, text := range []string{"a", "b", "c"} {
		_, _ = io.WriteString(rec.Log("n1"), text)
	}
	got := &received{}
	require.NoError(t, read(got))
	assert.Equal(t, "ab", string(got.log))
}

// eventTypes is an Observer.
type eventTypes []oracle.EventType

func (*eventTypes) Record(oracle.Record)       {}
func (e *eventTypes) Event(event oracle.Event) { *e = append(*e, event.Type) }

func TestAPromiseIsLateOnlyIfAStallPutsItPastItsLimit(t *testing.T) {
	for _, c := range []struct {
		limit time.Duration
		late  bool
	}{
		{time.Minute, false},
		{280 * time.Millisecond, true},
	} {
		var seen eventTypes
		rec := NewRecorder(io.Discard, &seen)
		stop := rec.WatchStalls()
		promise, cancel := rec.WithTimeout(t.Context(), c.limit)
		_ = rec.clock.Hold(func() error { time.Sleep(300 * time.Millisecond); return nil })
		rec.Met(promise, "the answer")
		stop()
		cancel()
		rec.Phase(oracle.PhaseFinal)
		// A busy host adds stalls of its own.
		assert.Equal(t, oracle.EventStall, seen[0])
		assert.Equal(t, c.late, slices.Contains(seen, oracle.EventLate))
	}
}
