package floor

import (
	"fmt"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/pkg/oracle"
)

// leastRefused is how many writes a node must turn away, with none served, before that is no chance.
const leastRefused = 10

// writers compares the nodes that took writes before the first fault with those that do after recovery.
type writers struct {
	faulted, recovered bool
	nodes              map[string]writer
	// work follows the writes since recovery.
	work work
}

type writer struct {
	before, follows bool
	// sent and served count the writes since recovery.
	sent, served int
}

func (w *writers) event(e oracle.Event) {
	w.faulted = w.faulted || e.Type == oracle.EventFault
	w.recovered = w.recovered || e.Type == oracle.EventRecovered
	if e.Type == oracle.EventRole {
		node := w.nodes[e.Service]
		node.follows = e.Message == client.Follower
		w.nodes[e.Service] = node
	}
}

func (w *writers) complete(op operation) {
	node := w.nodes[op.asked]
	switch {
	case !w.faulted:
		node.before = node.before || op.wrote()
	case w.recovered && len(op.writes) > 0 && !op.unsupported():
		if node.sent++; op.served() {
			node.served++
		}
		w.work.complete(op)
	}
	w.nodes[op.asked] = node
}

// Unrecovered tells of each node that took writes before the faults and takes none after them,
// though it has not become a follower, and of keys that take none. The probes of recovery need
// only one node to take a write, of one key.
func (t *Tracker) Unrecovered() (told []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, name := range t.world.NodeNames() {
		if n := t.writers.nodes[name]; n.before && !n.follows && n.served == 0 && n.sent >= leastRefused {
			told = append(told, fmt.Sprintf("%s took writes before the first fault, and none of %d after recovery",
				name, n.sent))
		}
	}
	if keys := t.writers.work.stoppedKeys(); len(keys) > 0 && t.writers.faulted {
		told = append(told, fmt.Sprintf("%d of the keys, such as %s, took no write after recovery while others did",
			len(keys), keys[0]))
	}
	return told
}
