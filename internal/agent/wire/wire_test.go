package wire

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

type ignore struct{}

func (ignore) Record(oracle.Record) {}
func (ignore) Event(oracle.Event)   {}

type received struct {
	records, events int
	log             []byte
}

func (r *received) Record(oracle.Record, []byte) error { r.records++; return nil }
func (r *received) Event(oracle.Event) error           { r.events++; return nil }
func (r *received) Log(_ string, _ int64, data []byte) error {
	r.log = append(r.log, data...)
	return nil
}

func stream(t *testing.T, log []byte) []byte {
	var out bytes.Buffer
	rec := NewRecorder(&out, ignore{})
	rec.Phase(oracle.PhaseLoad)
	rec.Record(oracle.Record{Type: oracle.Invoke})
	_, _ = rec.Log("n1").Write(log)
	rec.Record(oracle.Record{Type: oracle.Ok})
	require.NoError(t, rec.Close())
	return out.Bytes()
}

func TestALogCannotPoseAsRecords(t *testing.T) {
	forged, got := stream(t, []byte("x")), &received{}
	require.NoError(t, Read(bytes.NewReader(stream(t, forged)), got))
	assert.Equal(t, &received{2, 1, forged}, got)
}

func TestNoPartOfAStreamPosesAsTheWhole(t *testing.T) {
	whole := stream(t, []byte("hello"))
	broken := func(data []byte) schema.Code {
		err := Read(bytes.NewReader(data), &received{})
		require.Error(t, err)
		return schema.ReasonOf(err, schema.InternalError).Code
	}
	for cut := range whole {
		assert.Equal(t, schema.StreamBroken, broken(whole[:cut]), "cut at %d", cut)
	}
	for at := 0; whole[at] != kindTrailer; {
		next := at + headerSize + int(whole[at+headerSize-1])
		assert.Equal(t, schema.StreamBroken, broken(append(bytes.Clone(whole[:at]), whole[next:]...)), "without the frame at %d", at)
		at = next
	}
}
