package floor

import (
	"errors"
	"fmt"
	"time"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// leastRefused is how many writes a node must turn away, with none served, before that is no chance.
const leastRefused = 10

// writers compares the nodes and keys that took writes before the first fault with those that do after
// recovery. The probes of recovery need only one node to take a write, of one key.
type writers struct {
	// promise is require.recovery, and deadline the time at which it runs out.
	promise  time.Duration
	deadline int64
	// pinned says that each node has writers of its own, and so goes on being asked.
	pinned bool

	faulted, recovered bool
	nodes              map[string]writer
	// work follows the writes since recovery.
	work work
	// overdue tells of the first node or key that still took no write after the deadline.
	overdue string
}

type writer struct {
	before, follows bool
	// asked says that it has been sent a write, and standby that it did not serve the first.
	asked, standby bool
	// sent and served count the writes since recovery.
	sent, served int
}

// silent is true of a node that should take writes again, and has not.
func (n writer) silent() bool { return n.before && !n.follows && n.served == 0 }

func (n writer) refuses() bool { return n.silent() && n.sent >= leastRefused }

func newWriters(w schema.World) writers {
	return writers{
		promise: w.Require.Recovery, pinned: w.Client.Route != client.RouteLeader,
		nodes: map[string]writer{}, work: newWork(),
	}
}

func (w *writers) event(e oracle.Event) {
	w.faulted = w.faulted || e.Type == oracle.EventFault
	w.recovered = w.recovered || e.Type == oracle.EventRecovered
	if e.Phase == oracle.PhaseRecover {
		w.deadline = e.Time + int64(w.promise)
	}
	if e.Type == oracle.EventRole {
		node := w.nodes[e.Service]
		node.follows = e.Message == client.Follower
		w.nodes[e.Service] = node
	}
}

func (w *writers) complete(op operation) {
	if len(op.writes) == 0 || op.unsupported() {
		return
	}
	node := w.nodes[op.asked]
	if !node.asked {
		node.asked, node.standby = true, !op.served()
	}
	switch {
	case !w.faulted:
		node.before = node.before || op.wrote()
	case w.recovered:
		if node.sent++; op.served() {
			node.served++
		}
		w.work.complete(op)
	}
	w.nodes[op.asked] = node
	if w.watching() && op.began > w.deadline && !op.served() {
		w.overdue = w.blame(op)
	}
}

// watching reports whether a promise of recovery could yet be seen to be broken.
func (w *writers) watching() bool { return w.promise > 0 && w.faulted && w.overdue == "" }

// fewer reports whether more nodes are silent than standbys have taken over, as one does in a failover.
func (w *writers) fewer() bool {
	lost := 0
	for _, n := range w.nodes {
		if n.silent() {
			lost++
		} else if n.standby && !n.before && n.served > 0 {
			lost--
		}
	}
	return w.pinned && lost > 0
}

// blame tells of the node or the key of a write that was not served, if it has stopped taking writes.
func (w *writers) blame(op operation) string {
	if n := w.nodes[op.asked]; n.refuses() && w.fewer() {
		return tellOfNode(op.asked, n)
	}
	for _, key := range op.writes {
		if w.work.hasStopped(key) {
			return tellOfKeys(w.work.stoppedKeys())
		}
	}
	return ""
}

func tellOfNode(name string, n writer) string {
	return fmt.Sprintf("%s took writes before the first fault, and none of %d after recovery", name, n.sent)
}

func tellOfKeys(keys []string) string {
	return fmt.Sprintf("%d of the keys, such as %s, took no write after recovery while others did", len(keys), keys[0])
}

// Unrecovered tells of each node that took writes before the faults and takes none after them,
// though it has not become a follower, and of keys that take none.
func (t *Tracker) Unrecovered() (told []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, name := range t.world.NodeNames() {
		if n := t.writers.nodes[name]; n.refuses() {
			told = append(told, tellOfNode(name, n))
		}
	}
	if keys := t.writers.work.stoppedKeys(); len(keys) > 0 {
		told = append(told, tellOfKeys(keys))
	}
	return told
}

// Recovering returns an error while more load is needed to tell whether require.recovery was kept.
func (t *Tracker) Recovering() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if w := &t.writers; w.watching() && (w.fewer() || w.work.someStopped()) {
		return errors.New("some nodes or keys have taken no write since recovery")
	}
	return nil
}

// Overdue says which node or keys still took no write when require.recovery had run out, if any.
func (t *Tracker) Overdue() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.writers.overdue == "" {
		return nil
	}
	return schema.WorldNotRecovered.Reason("%s, though require.recovery (%s) had run out",
		t.writers.overdue, t.writers.promise).
		Try("read the errors at the end of the history; if a node has become a standby, let the client tell roles")
}
