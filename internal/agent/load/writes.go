package load

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"slices"
	"sync"
	"time"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/pkg/oracle"
)

const (
	// A fault waits to meet a write for so many times as long as one takes, and at most longestWait.
	writesWaited = 10
	longestWait  = 2 * time.Second
	// timesKept is how many of the latest writes tell how long one takes.
	timesKept = 15
)

// writes follows the clients' writes, so that they and the faults meet. It is safe for concurrent use.
type writes struct {
	mu sync.Mutex
	// open lists those that are under way, the oldest first.
	open []*write
	// took holds how long the latest successes took.
	took []time.Duration
	// latest holds when each node's newest success began, and refusals the error of its last other write.
	latest   map[string]time.Time
	refusals map[string]string
	// sent counts the operations of each node's writers since a fault last began or was healed.
	// It is nil before the first.
	sent map[string]uint
}

type write struct {
	node  string
	keys  []string
	began time.Time
}

// begin notes that a write is sent to a node, and returns the function that notes its end.
func (all *writes) begin(node string, keys []string) (end func(client.Reply)) {
	all.mu.Lock()
	defer all.mu.Unlock()
	w := &write{node, keys, time.Now()}
	all.open = append(all.open, w)
	return func(reply client.Reply) {
		all.mu.Lock()
		defer all.mu.Unlock()
		all.open = slices.DeleteFunc(all.open, func(other *write) bool { return other == w })
		if all.latest == nil {
			all.latest, all.refusals = map[string]time.Time{}, map[string]string{}
		}
		if reply.Type != oracle.Ok {
			all.refusals[node] = reply.Error
			return
		}
		all.took = append(all.took[max(0, len(all.took)+1-timesKept):], time.Since(w.began))
		if w.began.After(all.latest[node]) {
			all.latest[node] = w.began
		}
	}
}

// at lists the open writes that were sent to some nodes.
func (all *writes) at(nodes []string) []*write {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(all.open), func(w *write) bool { return !slices.Contains(nodes, w.node) })
}

// usual returns the median time of the latest writes, or 0 if there has been none.
func (all *writes) usual() time.Duration {
	all.mu.Lock()
	defer all.mu.Unlock()
	if len(all.took) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(all.took))[len(all.took)/2]
}

// lastingIsDue reports whether the next operation of a node's writers must be a lasting write: the
// first after a start or a heal, before a read can hold its client up, and the 4th, 8th, 16th and so on.
func (all *writes) lastingIsDue(node string) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.sent == nil {
		return false
	}
	all.sent[node]++
	return all.sent[node] != 2 && bits.OnesCount(all.sent[node]) == 1
}

// unservedSince tells of those of some nodes that have served no write which began after a time, or returns nil.
func (all *writes) unservedSince(since time.Time, nodes []string) *Unserved {
	all.mu.Lock()
	defer all.mu.Unlock()
	if nodes = slices.DeleteFunc(nodes, func(n string) bool { return all.latest[n].After(since) }); len(nodes) == 0 {
		return nil
	}
	why := fmt.Sprintf("%s served no client's write (%s)", nodes[0], cmp.Or(all.refusals[nodes[0]], "no answer"))
	return &Unserved{Nodes: nodes, Why: why}
}

// awaitClientsWrites returns nil when so many nodes have served a write that a client began from now on.
func (l *Load) awaitClientsWrites(ctx context.Context, nodes int) *Unserved {
	for now := time.Now(); ; {
		unserved := l.writes.unservedSince(now, l.world.NodeNames())
		if unserved == nil || len(l.world.Nodes)-len(unserved.Nodes) >= nodes {
			return nil
		} else if !cluster.Sleep(ctx, errorPause) {
			return unserved
		}
	}
}

// AwaitWrite waits a little for a write to be half done at one of some services or, if none of them
// is a node, anywhere. A fault that finds its target idle tests little.
func (l *Load) AwaitWrite(ctx context.Context, services []string) {
	nodes := l.world.NodeNames()
	if slices.ContainsFunc(services, func(s string) bool { return slices.Contains(nodes, s) }) {
		nodes = services
	}
	usual := l.writes.usual()
	ctx, cancel := context.WithTimeout(ctx, min(writesWaited*usual, longestWait))
	defer cancel()
	halfDone := func(w *write) bool { return (time.Since(w.began) - usual/2).Abs() <= usual/4 }
	for !slices.ContainsFunc(l.writes.at(nodes), halfDone) && cluster.Sleep(ctx, usual/8) {
	}
}

// FinishWrites waits for the writes that are under way and not stuck. One of them could
// otherwise undo what a stalled writer does to a frozen key when it is healed.
func (l *Load) FinishWrites(ctx context.Context) {
	now, usual := time.Now(), l.writes.usual()
	soonDone := func(w *write) bool { return w.began.Before(now) && time.Since(w.began) < min(2*usual, longestWait) }
	for slices.ContainsFunc(l.writes.at(l.world.NodeNames()), soonDone) && cluster.Sleep(ctx, usual/8) {
	}
}

// Disturb tells the clients that a fault has begun or is about to be healed, and which services are
// under a fault from now on. Some keys are frozen, and those that are being written there stay contended.
func (l *Load) Disturb(faulted []string) {
	open := l.writes.at(faulted)
	if len(open) == 0 && len(faulted) > 0 {
		// A write at any node may be waiting for them.
		open = l.writes.at(l.world.NodeNames())
	}
	var caught []string
	for _, w := range open {
		caught = append(caught, w.keys...)
	}
	l.Freeze(caught)
	l.writes.mu.Lock()
	defer l.writes.mu.Unlock()
	l.writes.sent = map[string]uint{}
}
