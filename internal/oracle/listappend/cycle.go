package listappend

import (
	"slices"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// findCycle looks for the gravest kind of cycle first, so that a history is given
// the same class at every level that forbids it.
func (c *checker) findCycle(steps int64) *oracle.Finding {
	g, lostUpdate := c.infer()
	const untimed = ww | wr | rw | claim | onward
	component, count := plainGraph(g.nodes, g.edges, untimed|rt).components()
	if count == g.nodes {
		return lostUpdate
	}
	// Only an edge within a component can be part of a cycle.
	g.edges = slices.DeleteFunc(g.edges, func(e edge) bool { return component[e.from] != component[e.to] })
	for _, pass := range []struct {
		level consistency.Level
		graph func() *graph
	}{
		{consistency.ReadCommitted, func() *graph { return plainGraph(g.nodes, g.edges, ww) }},
		{consistency.ReadCommitted, func() *graph { return plainGraph(g.nodes, g.edges, ww|wr) }},
		{consistency.SnapshotIsolation, func() *graph { return snapshotGraph(g.nodes, g.edges, func(node int32) int32 { return node }) }},
		{consistency.Serializable, func() *graph { return plainGraph(g.nodes, g.edges, untimed) }},
		{consistency.StrictSerializable, func() *graph { return plainGraph(g.nodes, g.edges, untimed|rt) }},
	} {
		switch {
		case pass.level > c.level:
		case pass.level > consistency.ReadCommitted && lostUpdate != nil:
			return lostUpdate
		default:
			if cycle := pass.graph().cycle(cycleEffort); cycle != nil {
				p := c.prove(cycle)
				return c.violation(p.class, p.txns, p.steps...)
			}
		}
	}
	if c.level == consistency.SnapshotIsolation {
		return g.orderTails(component, steps)
	}
	return nil
}

// proof shows that some transactions have no order.
type proof struct {
	class string
	txns  []int32
	steps []oracle.Step
	// assumes lists the assumed edges that it rests on.
	assumes []edge
}

func (c *checker) prove(cycle []edge) *proof {
	cycle = c.shorten(cycle)
	p := &proof{class: classify(cycle)}
	for _, e := range cycle {
		p.txns = append(p.txns, e.from)
	}
	for _, e := range cycle {
		if e.kind == assumed {
			p.assumes = append(p.assumes, e)
		}
		p.steps = append(p.steps, c.explain(e, p))
	}
	p.steps = append(p.steps, history.Say("So #%d would have to come before itself.", c.at(cycle[0].from)))
	return p
}

// shorten starts a cycle at its first transaction, takes out the hubs, and joins
// ww edges that follow each other on one key.
func (c *checker) shorten(cycle []edge) []edge {
	first := slices.Index(cycle, slices.MinFunc(cycle, func(a, b edge) int { return int(a.from - b.from) }))
	var short []edge
	for _, e := range slices.Concat(cycle[first:], cycle[:first]) {
		if n := len(short) - 1; e.kind == onward || n >= 0 && e.kind == ww && short[n].kind == ww && short[n].key == e.key && c.follows(short[n].from, e) {
			short[n].to = e.to
		} else {
			short = append(short, e)
		}
	}
	return short
}

// follows reports whether a ww edge leads on to a later append than one of txn.
func (c *checker) follows(txn int32, e edge) bool {
	_, _, ok := c.keys[e.key].appendsInOrder(txn, e.to)
	return ok && txn != e.to
}

func classify(cycle []edge) string {
	var kinds kind
	misses, adjacent := 0, false
	for i, e := range cycle {
		if kinds |= e.kind; e.kind == rw {
			misses++
			adjacent = adjacent || cycle[(i+1)%len(cycle)].kind == rw
		}
	}
	class := G0
	switch {
	case adjacent:
		class = G2Item
	case misses > 1:
		class = GNonadjacent
	case kinds&(rw|claim) != 0:
		class = GSingle
	case kinds&wr != 0:
		class = G1c
	}
	if kinds&rt != 0 {
		class += RealTime
	}
	return class
}

// explain puts an edge in a sentence, and adds to p any read that it cites.
func (c *checker) explain(e edge, p *proof) oracle.Step {
	from, to := c.txns[e.from], c.txns[e.to]
	if e.kind == rt {
		return history.Order(from, to, "rt", "#%d finished before #%d began.", from.Invoke, to.Invoke)
	}
	k := c.keys[e.key]
	switch e.kind {
	case assumed:
		return history.Order(from, to, "ww", "#%d appended to key %s before #%d did, as supposed.", from.Invoke, k, to.Invoke)
	case wr:
		r := k.reads[e.read]
		seen := k.appends[k.order[r.others-1]].value
		return history.Order(from, to, "wr", "#%d appended %s to key %s, and #%d saw it: it read %s.",
			from.Invoke, history.Brief(seen), k, to.Invoke, history.Showing(r.value, seen))
	case rw, claim:
		r := k.reads[e.read]
		missed := k.appends[slices.IndexFunc(k.appends, func(w write) bool { return w.txn == e.to && (w.place == unread || w.place >= r.others) })]
		if e.kind == claim {
			return history.Order(from, to, "ww", "#%d read key %s as %s and then appended to it, so the %s that #%d appended comes later.",
				from.Invoke, k, history.Showing(r.value, missed.value), history.Brief(missed.value), to.Invoke)
		}
		return history.Order(from, to, "rw", "#%d read key %s as %s, before #%d appended %s.",
			from.Invoke, k, history.Showing(r.value, missed.value), to.Invoke, history.Brief(missed.value))
	default:
		a, b, _ := k.appendsInOrder(e.from, e.to)
		r := k.readOf(max(a.place, b.place), p.txns)
		p.txns = append(p.txns, r.txn)
		return history.Order(from, to, "ww", "#%d appended %s to key %s before #%d appended %s: #%d read %s.",
			from.Invoke, history.Brief(a.value), k, to.Invoke, history.Brief(b.value), c.at(r.txn),
			history.Showing(r.value, a.value, b.value))
	}
}

// appendsInOrder finds an append of one transaction that is known to precede one of another.
func (k *key) appendsInOrder(from, to int32) (a, b write, ok bool) {
	i := slices.IndexFunc(k.order, func(i int32) bool { return k.appends[i].txn == from })
	if i < 0 {
		return a, b, false
	}
	a = k.appends[k.order[i]]
	j := slices.IndexFunc(k.appends, func(w write) bool { return w.txn == to && (w.place == unread || w.place > a.place) })
	if j < 0 {
		return a, b, false
	}
	return a, k.appends[j], true
}

// readOf picks a read that reaches a place: one of txns if it can, or else the shortest.
func (k *key) readOf(place int32, txns []int32) (best read) {
	for _, r := range k.reads {
		switch {
		case r.length <= place:
		case slices.Contains(txns, r.txn):
			return r
		case best.length == 0 || r.length < best.length:
			best = r
		}
	}
	return best
}
