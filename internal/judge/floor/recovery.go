package floor

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

const (
	// writesOwed is how many writes each node must serve after recovery, so that every shard is likely to get one.
	writesOwed = 32
	// leastTries keeps a few timeouts from being taken for a part that is down.
	leastTries = 4
)

// recovery holds every node and key to require.recovery, of which the probes try only one. It relies
// on the clients to write a key again, where Owes says so, until that is served.
type recovery struct {
	promise time.Duration
	// deadline is the time at which the promise runs out, and from the index at which the probes were served.
	deadline, from int64
	// pinned says that each node has writers of its own. If not, all nodes count as one, which has no name.
	pinned bool
	// served counts the writes since recovery, at each node.
	served  map[string]int
	refused map[place]refusals
	// overdue tells of the first place that was still refused when its time was up.
	overdue string
}

type place struct{ node, key string }

// refusals are the writes of a place since the last that was served: how many, and when the first began.
type refusals struct {
	count int
	since int64
}

func newRecovery(w schema.World) recovery {
	return recovery{
		promise: w.Require.Recovery, pinned: w.Client.Route != client.RouteLeader,
		served: map[string]int{}, refused: map[place]refusals{},
	}
}

func (r *recovery) event(e oracle.Event) {
	if e.Phase == oracle.PhaseRecover {
		r.deadline = e.Time + int64(r.promise)
	} else if e.Type == oracle.EventRecovered {
		r.from = e.Index
	}
}

func (r *recovery) nameOf(node string) string {
	if r.pinned {
		return node
	}
	return ""
}

func (r *recovery) complete(op operation, w *writers) {
	if !w.recovered || op.index < r.from {
		return
	}
	node := r.nameOf(op.asked)
	if op.served() {
		r.served[node]++
	}
	for _, key := range op.writes {
		if at := (place{node, key}); op.served() || !r.owes(node, w) {
			delete(r.refused, at)
		} else if op.onOneKey() {
			r.refuse(at, op)
		}
	}
}

// refuse leaves a place at least half of the promised time, so that a brief error at or after the deadline is none.
func (r *recovery) refuse(at place, op operation) {
	run, known := r.refused[at]
	if !known {
		run.since = op.began
	}
	run.count++
	r.refused[at] = run
	if run.count >= leastTries && op.began > max(r.deadline, run.since+int64(r.promise/2)) {
		r.overdue = fmt.Sprintf("%s served none of %d writes of %s in a row (%q)", op.asked, run.count, at.key, op.Error)
	}
}

func (r *recovery) owes(node string, w *writers) bool {
	return r.promise > 0 && w.faulted && w.recovered && r.overdue == "" && (!r.pinned || w.shouldWrite(node))
}

// Owes reports whether a node must now serve every write, and whether it has yet to serve writesOwed.
func (t *Tracker) Owes(node string) (every, more bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	every = t.recovery.owes(node, &t.writers)
	return every, every && t.recovery.served[t.recovery.nameOf(node)] < writesOwed
}

// WritersKnown reports whether each node has been sent a write, where require.recovery needs
// to know which of them take one. The first fault must wait for that.
func (t *Tracker) WritersKnown() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	unasked := func(node string) bool { return !t.writers.nodes[node].asked }
	return t.recovery.promise == 0 || !t.recovery.pinned || t.writers.faulted ||
		!slices.ContainsFunc(t.world.NodeNames(), unasked)
}

// Recovering returns an error while more load is needed to tell whether require.recovery was kept.
func (t *Tracker) Recovering() error {
	for _, node := range t.world.NodeNames() {
		if _, more := t.Owes(node); more {
			return errors.New("some nodes have served too few writes since recovery")
		}
	}
	return nil
}

// Overdue says which node still refused a key when require.recovery had run out, if any did.
func (t *Tracker) Overdue() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.recovery.overdue == "" {
		return nil
	}
	return schema.WorldNotRecovered.Reason("%s, though require.recovery (%s) had run out",
		t.recovery.overdue, t.recovery.promise).
		Try("read that node's log; if it is right to refuse because it is now a standby, let the client tell roles")
}
