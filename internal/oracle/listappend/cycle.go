package listappend

import (
	"slices"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/oracle/dependency"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// findCycles reports a cycle of each class, the gravest first. It returns the finding of a search that gave up.
func (c *checker) findCycles(steps int64) (gaveUp *oracle.Finding) {
	g, lostUpdate := c.infer()
	tangled, component := g.Tangled()
	var gravest []dependency.Edge
	if tangled != nil {
		gravest = tangled.Gravest()
	}
	if gravest != nil && slices.Contains([]string{dependency.G0, dependency.G1c}, dependency.Classify(gravest)) {
		c.reportCycle(gravest)
	}
	c.found.Add(lostUpdate)
	if len(c.found) > 0 || gravest != nil {
		// The verdict is known, and further classes are not worth a long wait.
		steps = min(steps, dependency.Effort)
	}
	switch {
	case gravest != nil:
		c.reportCycle(gravest)
		cycles, _ := tangled.Survey(steps)
		for _, cycle := range cycles {
			c.reportCycle(cycle)
		}
	case tangled != nil && c.isolation == consistency.Snapshot:
		return c.orderTails(tangled.Edges, component, steps)
	}
	return nil
}

func (c *checker) reportCycle(cycle []dependency.Edge) {
	if !c.found.Has(dependency.Classify(cycle)) {
		p := c.prove(cycle)
		c.found.Add(c.violation(p.class, p.txns, p.steps...))
	}
}

// proof shows that some transactions have no order.
type proof struct {
	class string
	txns  []int32
	steps []oracle.Step
	// assumes lists the assumed edges that it rests on.
	assumes []dependency.Edge
}

func (c *checker) prove(cycle []dependency.Edge) *proof {
	cycle = dependency.Shorten(cycle, c.joins)
	p := &proof{class: dependency.Classify(cycle)}
	for _, e := range cycle {
		p.txns = append(p.txns, e.From)
	}
	for _, e := range cycle {
		if e.Kind == dependency.Assumed {
			p.assumes = append(p.assumes, e)
		}
		p.steps = append(p.steps, c.explain(e, p))
	}
	p.steps = append(p.steps, history.Say("So #%d would have to come before itself.", c.at(cycle[0].From)))
	return p
}

// joins reports whether two WW edges in a row are on one key, where the second leads on to a later append.
func (c *checker) joins(a, b dependency.Edge) bool {
	if a.Kind&b.Kind != dependency.WW || a.Key != b.Key || a.From == b.To {
		return false
	}
	_, _, ok := c.keys[a.Key].appendsInOrder(a.From, b.To)
	return ok
}

// explain puts an edge in a sentence, and adds to p any read that it cites.
func (c *checker) explain(e dependency.Edge, p *proof) oracle.Step {
	from, to := c.txns[e.From], c.txns[e.To]
	if e.Kind == dependency.RT || e.Kind == dependency.Process {
		return dependency.ExplainOrder(e.Kind, from, to)
	}
	k := c.keys[e.Key]
	switch e.Kind {
	case dependency.Assumed:
		return history.Order(from, to, "ww", "#%d appended to key %s before #%d did, as supposed.",
			from.Invoke, k, to.Invoke)
	case dependency.WR:
		r := k.reads[e.Read]
		seen := k.appends[k.order[r.others-1]].value
		return history.Order(from, to, "wr", "#%d appended %s to key %s, and #%d saw it: it read %s.",
			from.Invoke, history.Brief(seen), k, to.Invoke, history.Showing(r.value, seen))
	case dependency.RW, dependency.Claim:
		r := k.reads[e.Read]
		missed := k.appends[slices.IndexFunc(k.appends, func(w write) bool {
			return w.txn == e.To && (w.place == unread || w.place >= r.others)
		})]
		if e.Kind == dependency.Claim {
			return history.Order(from, to, "ww",
				"#%d read key %s as %s and then appended to it, so the %s that #%d appended comes later.",
				from.Invoke, k, history.Showing(r.value, missed.value), history.Brief(missed.value), to.Invoke)
		}
		return history.Order(from, to, "rw", "#%d read key %s as %s, before #%d appended %s.",
			from.Invoke, k, history.Showing(r.value, missed.value), to.Invoke, history.Brief(missed.value))
	default:
		a, b, _ := k.appendsInOrder(e.From, e.To)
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
	j := slices.IndexFunc(k.appends, func(w write) bool {
		return w.txn == to && (w.place == unread || w.place > a.place)
	})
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
