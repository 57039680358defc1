package floor

import (
	"fmt"
	"maps"
	"slices"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/pkg/oracle"
)

// leastRefused is how many writes in a row a node must turn away before that is no chance.
const leastRefused = 10

// writers compares the nodes and keys that took writes before the first fault with those that do after
// recovery. The probes of recovery need only one node to take a write, of one key.
type writers struct {
	faulted, recovered bool
	// followersWrite says that a follower took writes before the first fault, as in etcd.
	followersWrite bool
	nodes          map[string]writer
	// kinds counts each kind of write since recovery, and work follows their keys.
	kinds map[string]tally
	work  work
}

type tally struct{ served, refused int }

func (t tally) plus(op operation) tally {
	if op.served() {
		return tally{t.served + 1, t.refused}
	}
	return tally{t.served, t.refused + 1}
}

type writer struct {
	before, follows bool
	// asked says that it has been sent a write, and standby that it served neither that nor any before the first fault.
	asked, standby bool
	// calm counts its writes before the first fault.
	calm tally
	// served counts its writes since recovery, and refused those since the last that it served.
	served, refused int
}

func (w *writers) event(e oracle.Event) {
	w.faulted = w.faulted || e.Type == oracle.EventFault
	w.recovered = w.recovered || e.Type == oracle.EventRecovered
	if e.Type == oracle.EventRole {
		node := w.nodes[e.Service]
		node.follows = e.Message == client.Follower
		w.set(e.Service, node)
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
		if node.calm = node.calm.plus(op); op.wrote() {
			node.before, node.standby = true, false
		}
	case w.recovered:
		w.kinds[op.F] = w.kinds[op.F].plus(op)
		if node.refused++; op.served() {
			node.served, node.refused = node.served+1, 0
		}
		w.work.complete(op)
	}
	w.set(op.asked, node)
}

func (w *writers) set(name string, n writer) {
	w.nodes[name] = n
	w.followersWrite = w.followersWrite || !w.faulted && n.before && n.follows
}

// steppedDown is true of a follower in a system whose followers take no writes.
func (w *writers) steppedDown(n writer) bool { return n.follows && !w.followersWrite }

// shouldWrite reports whether a node has shown that it takes writes, and nothing has since excused it.
// After a failover a standby writes in its place, so that as many nodes write as did at first.
func (w *writers) shouldWrite(name string) bool {
	if n := w.nodes[name]; w.steppedDown(n) || !n.before && n.served == 0 {
		return false
	}
	vacant := 0
	for other, n := range w.nodes {
		switch writing := other != name && n.served > 0 && n.refused < leastRefused; {
		case n.standby && writing:
			vacant--
		case !n.standby && !writing:
			vacant++
		}
	}
	return vacant > 0
}

// Unrecovered tells of each node that took writes before the faults and takes none in the end,
// though it has not stepped down, and of keys and kinds of write that are never served.
func (t *Tracker) Unrecovered() (told []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, name := range t.world.NodeNames() {
		if n := t.writers.nodes[name]; n.before && !t.writers.steppedDown(n) && n.refused >= leastRefused {
			told = append(told, fmt.Sprintf("%s took writes before the first fault, and none of its last %d",
				name, n.refused))
		}
	}
	if keys := t.writers.work.stoppedKeys(); len(keys) > 0 {
		told = append(told, fmt.Sprintf("%d of the keys, such as %s, took no write after recovery while others did",
			len(keys), keys[0]))
	}
	for _, f := range slices.Sorted(maps.Keys(t.writers.kinds)) {
		if count := t.writers.kinds[f]; count.served == 0 && count.refused >= leastRefused {
			told = append(told, fmt.Sprintf("none of %d %s operations was served after recovery", count.refused, f))
		}
	}
	return told
}
