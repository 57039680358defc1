package wire

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// Sink takes what a stream holds. It must not keep the bytes that it is given.
// Times are from the agent's start, except in records.
type Sink interface {
	Record(rec oracle.Record, line []byte) error
	Event(oracle.Event) error
	Log(name string, time int64, data []byte) error
}

// Read feeds a stream to sink, up to its first flaw or sink's first error. It
// returns nil only for a stream that is whole.
func Read(stream io.Reader, sink Sink) error {
	in := reader{in: bufio.NewReaderSize(stream, 1<<16), sink: sink}
	for {
		kind, payload, err := in.frame()
		if err != nil {
			return in.broken(err)
		}
		if kind == kindTrailer {
			return in.trailer(payload)
		}
		if err := in.deliver(kind, payload); err != nil {
			return err
		}
		in.tally.add(len(payload))
	}
}

type reader struct {
	in      *bufio.Reader
	sink    Sink
	buffer  []byte
	tally   tally
	records int64
}

func (r *reader) broken(why error) error {
	if errors.Is(why, io.EOF) || errors.Is(why, io.ErrUnexpectedEOF) {
		why = errors.New("it ends without its trailer")
	}
	return schema.StreamBroken.Reason("the agent's stream is broken after %d records: %v", r.records, why)
}

func (r *reader) frame() (kind byte, payload []byte, err error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r.in, header[:]); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint32(header[1:])
	if size > maxPayload {
		return 0, nil, fmt.Errorf("a frame claims %d bytes", size)
	}
	if int(size) > len(r.buffer) {
		r.buffer = make([]byte, size)
	}
	_, err = io.ReadFull(r.in, r.buffer[:size])
	return header[0], r.buffer[:size], err
}

func (r *reader) deliver(kind byte, payload []byte) error {
	const nameAt = 10
	switch {
	case kind == kindRecord:
		var rec oracle.Record
		if err := json.Unmarshal(payload, &rec); err != nil {
			return r.broken(err)
		}
		if rec.Index != r.records {
			return r.broken(fmt.Errorf("the next has index %d", rec.Index))
		}
		r.records++
		return r.sink.Record(rec, payload)
	case kind == kindEvent:
		var e oracle.Event
		if err := json.Unmarshal(payload, &e); err != nil {
			return r.broken(err)
		}
		return r.sink.Event(e)
	case kind == kindOverflow:
		var why schema.Reason
		if err := json.Unmarshal(payload, &why); err != nil {
			return r.broken(err)
		}
		return why
	case kind == kindLog && len(payload) >= nameAt:
		if dataAt := nameAt + int(binary.BigEndian.Uint16(payload[8:])); dataAt <= len(payload) {
			return r.sink.Log(string(payload[nameAt:dataAt]), int64(binary.BigEndian.Uint64(payload)), payload[dataAt:])
		}
	}
	return r.broken(fmt.Errorf("a frame of kind %q is malformed", kind))
}

func (r *reader) trailer(payload []byte) error {
	var sent tally
	if err := json.Unmarshal(payload, &sent); err != nil {
		return r.broken(err)
	}
	if sent != r.tally {
		return r.broken(fmt.Errorf("it sent %d frames of %d bytes, and %d of %d arrived", sent.Frames, sent.Bytes, r.tally.Frames, r.tally.Bytes))
	}
	return nil
}
