package wire

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/thesis/thesis/internal/judge/evidence"
	"github.com/thesis/thesis/internal/stall"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// maxBacklog bounds what waits in the agent's memory for the runner. One log alone meets its cap first.
const maxBacklog = evidence.MaxLog + 64<<20

// Observer sees the history and the events in the order of the stream. It must not call the Recorder.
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
// Only Flush and Close wait for the runner.
type Recorder struct {
	clock      *stall.Clock
	out        *queue
	maxBacklog int
	overflowed chan struct{}

	mu        sync.Mutex
	observers []Observer
	tap       Tap
	loadAt    int64
	records   int64
	stalls    int
	logged    map[string]int64
	lifeBegan map[string]int64
	before    map[string][]func()
	tally     tally
	err       error
}

// NewRecorder starts the clock.
func NewRecorder(out io.Writer, observer Observer) *Recorder {
	return &Recorder{
		observers: []Observer{observer}, clock: stall.NewClock(), out: &queue{out: out},
		maxBacklog: maxBacklog, overflowed: make(chan struct{}),
		logged: map[string]int64{}, lifeBegan: map[string]int64{}, before: map[string][]func(){},
	}
}

// Observe adds an observer. The times of the events that it sees count from the agent's start.
func (r *Recorder) Observe(o Observer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.observers = append(r.observers, o)
}

// Tap sets the one tap.
func (r *Recorder) Tap(t Tap) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tap = t
}

// Record adds a line to the history.
func (r *Recorder) Record(rec oracle.Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	rec.Index, rec.Time = r.records, r.now()-r.loadAt
	r.records++
	for _, o := range r.observers {
		o.Record(rec)
	}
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
	if e.Type == oracle.EventStart {
		r.lifeBegan[e.Service] = e.LogOffset
	}
	r.sendEvent(e)
}

// ExcuseLife records an excuse for all that a service has logged since its last start.
func (r *Recorder) ExcuseLife(service string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := oracle.Event{Time: r.now(), Index: r.records, Service: service}
	e.Type, e.LogOffset = oracle.EventExcuse, r.lifeBegan[service]
	r.sendEvent(e)
	e.Type, e.LogOffset = oracle.EventExcuseEnd, r.logged[service]
	r.sendEvent(e)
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
	// The runner ends the world at the write that passes the cap, and reads no further.
	wanted := w.logged[w.name] <= evidence.MaxLog
	w.logged[w.name] += int64(len(p))
	if w.tap != nil {
		w.tap.Log(w.name, p)
	}
	if wanted {
		head := binary.BigEndian.AppendUint64(nil, uint64(w.now()))
		head = binary.BigEndian.AppendUint16(head, uint16(len(w.name)))
		w.send(kindLog, append(head, w.name...), p)
	}
	return len(p), nil
}

// Flush waits until the runner has taken all that was recorded.
func (r *Recorder) Flush() error { return r.out.wait() }

// Close sends the trailer, unless something before it was lost, and waits until the runner has taken it.
func (r *Recorder) Close() error {
	r.mu.Lock()
	r.sendJSON(kindTrailer, r.tally)
	err := r.err
	r.err = errors.Join(err, io.ErrClosedPipe)
	r.mu.Unlock()
	return errors.Join(err, r.Flush())
}

// Overflowed is closed when the stream has been given up, since its backlog passed the bound.
func (r *Recorder) Overflowed() <-chan struct{} { return r.overflowed }

func (r *Recorder) sendEvent(e oracle.Event) {
	for _, o := range r.observers {
		o.Event(e)
	}
	r.sendJSON(kindEvent, e)
	r.out.flush()
}

func (r *Recorder) sendJSON(kind byte, v any) {
	payload, err := json.Marshal(v)
	if r.err == nil {
		r.err = err
	}
	r.send(kind, nil, payload)
}

// send stops at the first error, so that what was sent has no gap.
func (r *Recorder) send(kind byte, head, body []byte) {
	if r.err != nil {
		return
	}
	if size, untaken := r.out.backlog(); size+len(head)+len(body) > r.maxBacklog {
		why := overflow(untaken)
		kind, head, r.err = kindOverflow, nil, why
		body, _ = json.Marshal(why)
		close(r.overflowed)
	}
	r.tally.add(len(head) + len(body))
	r.out.add(binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(head)+len(body))), head, body)
}

// overflow tells a runner that has stopped from a system that outruns it.
func overflow(untaken time.Duration) schema.Reason {
	if untaken >= time.Second {
		return schema.HostStalled.Reason(
			"thesis stored nothing for %s, and more than %d MiB of logs and history were waiting",
			untaken.Round(time.Second), maxBacklog>>20).
			Try("do not suspend thesis or block its output, or log less")
	}
	return schema.EvidenceTooLarge.Reason(
		"logs and history came faster than they could be stored, until more than %d MiB were waiting", maxBacklog>>20)
}
