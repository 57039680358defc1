package wire

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// flushEvery bounds how long a record or a log waits in the agent's buffer.
const flushEvery = 20 * time.Millisecond

// Observer sees the history and the events in the order of the stream.
type Observer interface {
	Record(oracle.Record)
	Event(oracle.Event)
}

// Tap sees the history and the logs as they are sent. It must not call the Recorder.
type Tap interface {
	Record(oracle.Record)
	Log(name string, data []byte)
}

// Recorder is the agent's end of the stream, and the world's one clock. It
// stamps and numbers under one lock, so the stream's order is the true order.
type Recorder struct {
	observer Observer
	born     time.Time

	mu       sync.Mutex
	tap      Tap
	out      *bufio.Writer
	flushing *time.Timer
	loadAt   int64
	records  int64
	logged   map[string]int64
	before   map[string][]func()
	tally    tally
	err      error
}

// NewRecorder starts the clock.
func NewRecorder(out io.Writer, observer Observer) *Recorder {
	return &Recorder{
		observer: observer, born: time.Now(), out: bufio.NewWriterSize(out, 1<<16),
		logged: map[string]int64{}, before: map[string][]func(){},
	}
}

// Tap sets the one tap.
func (r *Recorder) Tap(t Tap) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tap = t
}

// now leaves out the nanoseconds, which are noise and do not compress.
func (r *Recorder) now() int64 { return int64(time.Since(r.born).Truncate(time.Microsecond)) }

// Record adds a line to the history.
func (r *Recorder) Record(rec oracle.Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	rec.Index, rec.Time = r.records, r.now()-r.loadAt
	r.records++
	r.observer.Record(rec)
	if r.tap != nil {
		r.tap.Record(rec)
	}
	r.sendJSON(kindRecord, rec)
}

// Index returns the number of records so far.
func (r *Recorder) Index() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.records
}

// Event stamps an event and sends it at once. An Index that is set is kept.
func (r *Recorder) Event(e oracle.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e.Time = r.now()
	if e.Index == 0 {
		e.Index = r.records
	}
	switch {
	case e.Type == oracle.EventStart, e.Type == oracle.EventCalmEnd,
		e.Type == oracle.EventExcuse, e.Type == oracle.EventExcuseEnd:
		e.LogOffset = r.logged[e.Service]
	case e.Phase == oracle.PhaseLoad:
		r.loadAt = e.Time
	}
	r.observer.Event(e)
	r.sendJSON(kindEvent, e)
	r.flush()
}

// Phase records that the world enters a phase.
func (r *Recorder) Phase(phase string) { r.Event(oracle.Event{Type: oracle.EventPhase, Phase: phase}) }

// Problem records why the world cannot PASS.
func (r *Recorder) Problem(why schema.Reason) { r.Event(why.Event()) }

// Log returns the writer for a named log.
func (r *Recorder) Log(name string) io.Writer { return logWriter{r, name} }

// BeforeLog has do called before each later write to a log. It may record events.
func (r *Recorder) BeforeLog(name string, do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.before[name] = append(r.before[name], do)
}

type logWriter struct {
	*Recorder
	name string
}

func (w logWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	before := w.before[w.name]
	w.mu.Unlock()
	for _, do := range before {
		do()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.logged[w.name] += int64(len(p))
	if w.tap != nil {
		w.tap.Log(w.name, p)
	}
	head := binary.BigEndian.AppendUint64(nil, uint64(w.now()))
	head = binary.BigEndian.AppendUint16(head, uint16(len(w.name)))
	w.send(kindLog, append(append(head, w.name...), p...))
	return len(p), nil
}

// Close sends the trailer, unless something before it was lost.
func (r *Recorder) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sendJSON(kindTrailer, r.tally)
	r.flush()
	err := r.err
	r.err = errors.Join(err, io.ErrClosedPipe)
	return err
}

func (r *Recorder) sendJSON(kind byte, v any) {
	payload, err := json.Marshal(v)
	if r.err == nil {
		r.err = err
	}
	r.send(kind, payload)
}

// send stops at the first error, so that what was sent has no gap.
func (r *Recorder) send(kind byte, payload []byte) {
	if r.err != nil {
		return
	}
	r.tally.add(len(payload))
	_, _ = r.out.Write(binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(payload))))
	_, r.err = r.out.Write(payload)
	if r.flushing == nil {
		r.flushing = time.AfterFunc(flushEvery, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.flushing = nil
			r.flush()
		})
	}
}

func (r *Recorder) flush() {
	if err := r.out.Flush(); r.err == nil {
		r.err = err
	}
}
