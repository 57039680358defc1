package scenario

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/thesis/thesis/internal/workload"
	workloads "github.com/thesis/thesis/internal/workload/all"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// keptLog is how much of the end of each log a wait can look back on, at least.
const keptLog = 4 << 20

// watch follows a world's history and logs for the waits. It is a wire.Tap.
type watch struct {
	load workload.Type

	mu    sync.Mutex
	tails map[string]*tail
	// counter is that of the latest wait for operations.
	counter *counter
}

// tail is the end of a log. Its bytes are never changed, so a copy needs no lock.
type tail struct {
	from int64
	data []byte
}

// mark is an offset in each service's log.
type mark map[string]int64

func newWatch(w schema.World, services []string) (*watch, error) {
	load, err := workloads.Lookup(w.Workload.Type)
	tails := map[string]*tail{}
	for _, name := range services {
		tails[name] = &tail{}
	}
	return &watch{load: load, tails: tails}, err
}

// Log implements wire.Tap.
func (w *watch) Log(name string, data []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	t := w.tails[name]
	if t == nil {
		return
	}
	if t.data = append(t.data, data...); len(t.data) > 2*keptLog {
		dropped := len(t.data) - keptLog
		t.from, t.data = t.from+int64(dropped), bytes.Clone(t.data[dropped:])
	}
}

// mark returns where each log's whole lines end.
func (w *watch) mark() mark {
	w.mu.Lock()
	defer w.mu.Unlock()
	m := mark{}
	for name, t := range w.tails {
		m[name] = t.from + int64(bytes.LastIndexByte(t.data, '\n')+1)
	}
	return m
}

// find returns the first whole line from an offset that matches, if any does, and the offset to go on from.
func (w *watch) find(service string, from int64, pattern *regexp.Regexp) (match *string, next int64, err error) {
	w.mu.Lock()
	t := *w.tails[service]
	w.mu.Unlock()
	if from < t.from {
		return nil, from, fmt.Errorf("%s has logged over %d MiB since, which is more than a wait can look back on", service, keptLog>>20)
	}
	for rest := t.data[from-t.from:]; ; {
		line, after, whole := bytes.Cut(rest, []byte{'\n'})
		if !whole {
			return nil, from, nil
		}
		from, rest = from+int64(len(line))+1, after
		if line = bytes.TrimSuffix(line, []byte{'\r'}); pattern.Match(line) {
			return new(string(line)), from, nil
		}
	}
}

// filter chooses operations by their kind, if f is set, how they ended, and where.
type filter struct {
	f      string
	ending oracle.Type
	nodes  []string
}

type counter struct {
	filter
	// invoked holds the processes whose open operation began after the wait did.
	invoked map[int64]bool
	n       int
}

// count begins to count the operations that are invoked from now on, and ends any earlier count.
func (w *watch) count(f filter) (counted func() int) {
	c := &counter{filter: f, invoked: map[int64]bool{}}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.counter = c
	return func() int {
		w.mu.Lock()
		defer w.mu.Unlock()
		return c.n
	}
}

// Record implements wire.Tap.
func (w *watch) Record(r oracle.Record) {
	w.mu.Lock()
	defer w.mu.Unlock()
	c := w.counter
	switch {
	case c == nil:
	case r.Type == oracle.Invoke:
		c.invoked[r.Process] = true
	case c.invoked[r.Process]:
		delete(c.invoked, r.Process)
		reads, writes := w.load.Keys(r.F, r.Key, r.Value)
		if r.Type == c.ending && slices.Contains(c.nodes, r.Node) && (c.f == "" || slices.Contains(w.load.KindsOf(r.F, reads, writes), c.f)) {
			c.n++
		}
	}
}
