// Package floor measures whether enough happened in a world for its silence to
// mean something. The agent uses it to hold a window open, and the runner, on
// the stored files, to decide.
package floor

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/fault"
	"github.com/thesis/thesis/internal/workload"
	workloads "github.com/thesis/thesis/internal/workload/all"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// Tracker follows a world's records and events, in their order. It is safe for
// concurrent use.
type Tracker struct {
	world schema.World
	load  workload.Type

	mu      sync.Mutex
	windows map[int]*window
	open    map[int]*window
	// invoked holds the invoke of each process's open operation.
	invoked   map[int64]oracle.Record
	succeeded map[string]int64
	written   bool
	// own are the workload's own floors, whose counts are in succeeded.
	own []workload.Floor
	// unsupported holds the optional operations that the client said it lacks.
	unsupported map[string]bool
	// finals holds, for each key that was used, the nodes that served its final read.
	finals map[string]map[string]bool
	// answered holds, for each node that was asked for a final read, the keys of those that succeeded.
	answered map[string]map[string]bool
}

type window struct {
	from  int64
	nodes []string
	// spares is set if its fault leaves the nodes able to serve.
	spares bool
	// lenient is set if half or more of the nodes were under other faults than those, at once, during it.
	lenient          bool
	tried, succeeded int64
	// readsTried counts reads at each node, and readsAfter those that followed the writes.
	readsTried, readsAfter map[string]int64
}

// New returns a tracker for a world.
func New(w schema.World) (*Tracker, error) {
	load, err := workloads.Lookup(w.Workload.Type)
	var own []workload.Floor
	if load.Floors != nil {
		own = load.Floors(w.Workload)
	}
	return &Tracker{
		world: w, load: load, own: own, windows: map[int]*window{}, open: map[int]*window{},
		invoked: map[int64]oracle.Record{}, succeeded: map[string]int64{}, unsupported: map[string]bool{},
		finals: map[string]map[string]bool{}, answered: map[string]map[string]bool{},
	}, err
}

// Replay feeds the tracker a stored world.
func (t *Tracker) Replay(history []oracle.Record, events []oracle.Event) {
	events = slices.Clone(events)
	slices.SortStableFunc(events, func(a, b oracle.Event) int { return int(a.Index - b.Index) })
	for _, r := range history {
		for ; len(events) > 0 && events[0].Index <= r.Index; events = events[1:] {
			t.Event(events[0])
		}
		t.Record(r)
	}
	for _, e := range events {
		t.Event(e)
	}
}

// Event opens and closes windows.
func (t *Tracker) Event(e oracle.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e.Type == oracle.EventHeal {
		delete(t.open, e.Fault)
	}
	if e.Type != oracle.EventFault {
		return
	}
	nodes := slices.DeleteFunc(t.world.NodeNames(), func(n string) bool { return !slices.Contains(e.Services, n) })
	w := &window{from: e.Index, nodes: nodes, readsTried: map[string]int64{}, readsAfter: map[string]int64{}}
	w.spares = fault.Spares(e.Message, t.world.Workload)
	t.windows[e.Fault], t.open[e.Fault] = w, w
	faulted := map[string]bool{}
	for _, w := range t.open {
		for _, n := range w.nodes {
			if !w.spares {
				faulted[n] = true
			}
		}
	}
	for _, w := range t.open {
		w.lenient = w.lenient || 2*len(faulted) >= len(t.world.Nodes)
	}
}

// Record counts an invoke or a completion.
func (t *Tracker) Record(r oracle.Record) {
	t.mu.Lock()
	defer t.mu.Unlock()
	reads, writes := t.load.Keys(r.F, r.Key, r.Value)
	switch {
	case r.Type == oracle.Invoke:
		t.invoked[r.Process] = r
		if r.Final && t.answered[r.Node] == nil {
			t.answered[r.Node] = map[string]bool{}
		}
		for _, key := range slices.Concat(reads, writes) {
			if t.finals[key] == nil {
				t.finals[key] = map[string]bool{}
			}
		}
		for _, w := range t.open {
			w.invoke(r.Node, len(reads) > 0, len(writes) > 0, t.world.Require)
		}
	case r.Type == oracle.Fail && r.Error == client.ErrUnsupported && t.load.Operation(r.F).Optional:
		t.unsupported[r.F] = true
	case r.Type == oracle.Ok && r.Final:
		for _, key := range reads {
			if nodes, keys := t.finals[key], t.answered[t.invoked[r.Process].Node]; nodes != nil && keys != nil {
				nodes[r.Node], keys[key] = true, true
			}
		}
	case r.Type == oracle.Ok:
		t.written = t.written || len(writes) > 0
		for _, kind := range t.load.KindsOf(r.F, reads, writes) {
			t.succeeded[kind]++
		}
		for _, f := range t.own {
			if f.Counts(reads, writes) {
				t.succeeded[f.Figure]++
			}
		}
		for _, w := range t.open {
			if len(writes) > 0 && t.invoked[r.Process].Index >= w.from {
				w.succeeded++
			}
		}
	}
}

func (w *window) invoke(node string, reads, writes bool, need schema.Require) {
	if writes {
		w.tried++
	}
	if reads {
		w.readsTried[node]++
		if w.succeeded >= int64(need.WindowWrites) {
			w.readsAfter[node]++
		}
	}
}

// Written reports whether a write has succeeded, so that there is something to lose.
func (t *Tracker) Written() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.written
}

// Window returns the figures of a fault's window, and what it lacks, if anything.
func (t *Tracker) Window(number int) (figures map[string]int64, lack error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	w, need := t.windows[number], t.world.Require
	if w == nil {
		return nil, fmt.Errorf("its window never opened")
	}
	writes, reads, verb := w.succeeded, w.readsAfter, "succeeded"
	if w.lenient {
		writes, reads, verb = w.tried, w.readsTried, "were attempted"
	}
	figures = map[string]int64{"writes_tried": w.tried, "writes_ok": w.succeeded}
	for _, node := range w.nodes {
		figures["reads_at_"+node] = reads[node]
		if reads[node] < int64(need.WindowReads) {
			lack = fmt.Errorf("%d reads then reached %s, and %d must", reads[node], node, need.WindowReads)
		}
	}
	if writes < int64(need.WindowWrites) {
		lack = fmt.Errorf("%d writes %s inside its window, and at least %d must", writes, verb, need.WindowWrites)
	}
	return figures, lack
}

// Ops returns how often each kind of operation succeeded during the load, and
// which falls short, if any.
func (t *Tracker) Ops() (figures map[string]int64, lack error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	figures = map[string]int64{}
	need := int64(t.world.Require.EachOp)
	for _, f := range t.own {
		if figures[f.Figure] = t.succeeded[f.Figure]; figures[f.Figure] < need {
			lack = schema.FloorOps.Reason("%d %s succeeded, and at least %d must", figures[f.Figure], f.What, need).
				Try("%s", f.Hint)
		}
	}
	for _, w := range t.world.Workload.Mix {
		if figures[w.F] = t.succeeded[w.F]; t.unsupported[w.F] {
			if figures[w.F+"_unsupported"] = 1; !slices.Equal(t.world.Workload.Mix, t.load.Mix) {
				lack = schema.FloorOps.Reason("the mix asks for %s, and the client does not support it", w.F).
					Try("leave it out of workload.mix")
			}
		} else if figures[w.F] < need {
			lack = fmt.Errorf("%d %s operations succeeded, and at least %d must", figures[w.F], w.F, need)
		}
	}
	return figures, lack
}

// Finals returns how many keys were used and how many the final reads covered,
// and a key or a node that they missed, if any.
func (t *Tracker) Finals() (figures map[string]int64, lack error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	figures = map[string]int64{"keys": int64(len(t.finals)), "keys_covered": 0}
	if len(t.finals) == 0 {
		lack = fmt.Errorf("no key was used")
	}
	keys := slices.Sorted(maps.Keys(t.finals))
	for _, key := range keys {
		if nodes := len(t.finals[key]); nodes >= t.world.Require.FinalReads {
			figures["keys_covered"]++
		} else if lack == nil {
			lack = fmt.Errorf("%s was read at %d nodes after recovery, and must be at %d", key, nodes, t.world.Require.FinalReads)
		}
	}
	for _, node := range slices.Sorted(maps.Keys(t.answered)) {
		if at := slices.IndexFunc(keys, func(key string) bool { return !t.answered[node][key] }); at >= 0 && lack == nil {
			lack = schema.FloorFinalReads.Reason("%s served no final read of %s in %s", node, keys[at], t.world.Timeouts.Recover).At(node)
		}
	}
	return figures, lack
}
