package queue

import (
	"encoding/json"
	"fmt"
	"strconv"
	"sync"

	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/schema"
)

const (
	// size is about how many enqueues a key gets before it is frozen.
	size = 256
	// backlog is how many elements the load leaves in each key, so that a fault finds something to lose.
	backlog = 6
	// draws is how many keys are looked at to find one that suits a request.
	draws = 4
	// waryFor is how many dequeues must be answered after an unknown one before the backlogs are touched again.
	waryFor = 32
	// mostRepeats is how often an element may come out before a drain that meets it again gives up.
	mostRepeats = 16
)

// generator keeps a backlog in the keys of its Keyspace, and keeps the dequeues of unknown outcome away from
// them, since each would excuse a loss. All other dequeues go to one busy key, which is mostly near empty.
type generator struct {
	*workload.Keyspace
	mix []schema.Weight

	mu     sync.Mutex
	queues map[string]*queue
	busy   string
	// wary counts down from waryFor.
	wary int
}

// queue is what the answers have told of one key.
type queue struct {
	// elements has an entry for each that a client was asked to enqueue.
	elements map[int64]*element
	// Of the acknowledged elements, those that have not come out are waiting.
	acknowledged, waiting int
	// doubted says that a dequeue's outcome is unknown.
	doubted bool
}

type element struct {
	acknowledged bool
	deliveries   int
}

func newGenerator(w schema.Workload) *generator {
	g := &generator{Keyspace: workload.NewKeyspace(w.Keys, size), mix: w.Mix, queues: map[string]*queue{}}
	g.busy = g.ToWriteOnce()
	return g
}

func dequeue(key string) workload.Request { return Dequeue.On(key, nil) }

// queue needs the lock.
func (g *generator) queue(key string) *queue {
	if g.queues[key] == nil {
		g.queues[key] = &queue{elements: map[int64]*element{}}
	}
	return g.queues[key]
}

func (g *generator) Next(rng *prng.Stream, reader bool) workload.Request {
	if workload.Draw(rng, g.mix) == Dequeue.F || reader {
		return dequeue(g.toDequeue(rng))
	}
	g.mu.Lock()
	busy, eighths := g.busy, 2
	if g.wary > 0 {
		// Nothing takes from the backlogs now, and the final drain must take whatever they gain.
		eighths = 6
	}
	g.mu.Unlock()
	if rng.IntN(8) < eighths {
		return g.Write(busy)
	}
	return g.Lasting(rng)
}

// toDequeue picks a key that has more than its backlog, or else the busy one.
func (g *generator) toDequeue(rng *prng.Stream) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	for i := 0; i < draws && g.wary == 0; i++ {
		if key := g.ToRead(rng); g.queue(key).waiting > backlog {
			return key
		}
	}
	return g.busy
}

// Lasting prefers a key on which nothing excuses a loss.
func (g *generator) Lasting(rng *prng.Stream) workload.Request {
	g.mu.Lock()
	key := g.ToWrite(rng)
	for i := 1; i < draws && g.queue(key).doubted; i++ {
		key = g.ToWrite(rng)
	}
	g.mu.Unlock()
	return g.Write(key)
}

func (g *generator) Write(key string) workload.Request {
	value := g.Unique(key)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.queue(key).elements[workload.Integer(value)] = &element{}
	return Enqueue.On(key, value)
}

// Freeze also replaces the busy key, if a loss could hide in it.
func (g *generator) Freeze(caught []string) {
	g.Keyspace.Freeze(caught)
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.queue(g.busy).doubted {
		g.busy = g.ToWriteOnce()
	}
}

func (g *generator) Unknown(req workload.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if req.Operation == Dequeue && req.Key != workload.ProbeKey {
		g.queue(req.Key).doubted, g.wary = true, waryFor
	}
}

func (g *generator) Complete(req workload.Request, value json.RawMessage) (json.RawMessage, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	q := g.queue(req.Key)
	if req.Operation == Enqueue {
		g.Acknowledge(req.Key)
		q.acknowledge(workload.Integer(req.Value))
		return req.Value, nil
	}
	g.wary = max(g.wary-1, 0)
	if string(value) == "null" {
		return value, nil
	}
	one, ok := workload.Elements(fmt.Appendf(nil, "[%s]", value))
	if !ok || len(one) != 1 {
		return nil, fmt.Errorf("a dequeue returned what is neither an integer nor null: `%s`", value)
	}
	q.deliver(one[0])
	return strconv.AppendInt(nil, one[0], 10), nil
}

func (q *queue) acknowledge(n int64) {
	if e := q.elements[n]; e != nil && !e.acknowledged {
		e.acknowledged = true
		if q.acknowledged++; e.deliveries == 0 {
			q.waiting++
		}
	}
}

func (q *queue) deliver(n int64) {
	if e := q.elements[n]; e != nil {
		if e.deliveries++; e.deliveries == 1 && e.acknowledged {
			q.waiting--
		}
	}
}

func (g *generator) Final() []workload.Request { return g.Each(dequeue) }

// Page goes on until the queue is empty. It gives up at an element that comes out again and again, or that
// was never sent to this key, and so it ends.
func (g *generator) Page(req workload.Request, value json.RawMessage) (_ workload.Request, more bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	e := g.queue(req.Key).elements[workload.Integer(value)]
	return req, !isNull(value) && e != nil && e.deliveries <= mostRepeats
}

func (g *generator) Probe() (_, write workload.Request) {
	return dequeue(workload.ProbeKey), g.Write(workload.ProbeKey)
}

func (*generator) Empty(value json.RawMessage) bool { return isNull(value) }

// Shows reports whether a marker has come out at any node, since only one can have it.
func (g *generator) Shows(_ json.RawMessage, write workload.Request) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.queue(write.Key).elements[workload.Integer(write.Value)].deliveries > 0
}

// Lacks makes no allowance for dequeues of unknown outcome: what they seem to have taken may only be slow.
func (g *generator) Lacks(read workload.Request, value json.RawMessage) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	if value == nil {
		return g.queue(read.Key).acknowledged
	}
	return g.queue(read.Key).waiting
}
