package rwregister

import (
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/oracle/dependency"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// at is the position by which a step names a transaction.
func (c *checker) at(txn int32) int64 { return c.txns[txn].Invoke }

func (c *checker) name(key int32) string { return history.Brief([]byte(history.Text(c.keys[key]))) }

func (c *checker) value(v int32) string { return history.Brief(c.versions[v].value) }

func (c *checker) saw(txn, key int32, value []byte) oracle.Step {
	return history.Say("#%d read key %s as %s.", c.at(txn), c.name(key), history.Brief(value))
}

func (c *checker) explainReplacement(r read) oracle.Step {
	v := c.versions[r.version]
	return history.Order(c.txns[v.writer], c.txns[r.txn], "ww",
		"#%d wrote %s to key %s, and #%d read that and then wrote %s.",
		c.at(v.writer), c.value(r.version), c.name(v.key), c.at(r.txn), c.value(r.replacement))
}

func (c *checker) explainCycle(cycle []dependency.Edge) (steps []oracle.Step) {
	cycle = dependency.Shorten(cycle, nil)
	for _, e := range cycle {
		steps = append(steps, c.explain(e))
	}
	return append(steps, history.Say("So #%d would have to come before itself.", c.at(cycle[0].From)))
}

func (c *checker) explain(e dependency.Edge) oracle.Step {
	from, to := c.txns[e.From], c.txns[e.To]
	switch e.Kind {
	case dependency.RT, dependency.Process:
		return dependency.ExplainOrder(e.Kind, from, to)
	case dependency.WW:
		return c.explainReplacement(c.reads[e.Read])
	case dependency.WR:
		v := c.reads[e.Read].version
		return history.Order(from, to, "wr", "#%d wrote %s to key %s, and #%d read that.",
			from.Invoke, c.value(v), c.name(c.versions[v].key), to.Invoke)
	case dependency.RW:
		v := c.reads[e.Read].version
		return history.Order(from, to, "rw", "#%d read key %s as %s, before #%d wrote %s%s.",
			from.Invoke, c.name(c.versions[v].key), c.value(v), to.Invoke, c.rival(v, e.To), c.whyLater(v))
	}
	return history.Order(from, to, "ww", "#%d wrote %s to key %s before #%d wrote %s%s.",
		from.Invoke, c.value(e.Read), c.name(c.versions[e.Read].key), to.Invoke,
		c.rival(e.Read, e.To), c.whyLater(e.Read))
}

// whyLater is the clause that says why another write follows a version.
func (c *checker) whyLater(v int32) string {
	first := v
	for c.linked(first) {
		first = c.replaced(first)
	}
	switch {
	case c.versions[v].next != none:
		return " in its place"
	case c.versions[v].writer == none:
		return ""
	case c.versions[first].writer == none:
		const clause = ". The writes up to %s came first, since they began from %s and each read what it replaced"
		return fmt.Sprintf(clause, c.value(v), c.value(first))
	}
	return ", given that order of the writes"
}

// rival is the value that a transaction wrote to the key of a version.
func (c *checker) rival(v, txn int32) string {
	key := c.versions[v].key
	return c.value(int32(slices.IndexFunc(c.versions, func(w version) bool { return w.key == key && w.writer == txn })))
}

// mostSteps is about as much of a proof by cases as a reader can follow.
const mostSteps = 60

// explainCases goes through both orders of a pair, and before each through the reasons for the choices that it uses.
func (g *inference) explainCases(whole *refutation) (steps []oracle.Step) {
	told, cut := map[*refutation]bool{}, false
	var tell func(r *refutation)
	tell = func(r *refutation) {
		told[r] = true
		for _, used := range r.uses {
			if used.reason != nil && !told[used.reason] && !cut {
				if tell(used.reason); !cut {
					steps = append(steps, history.Say("It follows that %s.", g.order(used.pair)))
				}
			}
		}
		if cut = cut || len(steps) > mostSteps; cut {
			return
		}
		if steps = append(steps, history.Say("Suppose that %s.", g.order(r.of))); r.cycle != nil {
			steps = append(steps, g.explainCycle(r.cycle)...)
		}
		for _, inner := range r.cases {
			tell(inner)
		}
	}
	for _, r := range whole.cases {
		tell(r)
	}
	if cut {
		return append(steps, history.Say("Every other order of these transactions' writes fails in the same way."))
	}
	return append(steps, history.Say("So those writes have no order."))
}

// order words an order of two runs.
func (g *inference) order(p pair) string {
	values := func(r run) string {
		if r.first == r.last {
			return g.value(r.first)
		}
		return fmt.Sprintf("%s (and on to %s, by transactions that read and replaced it)",
			g.value(r.first), g.value(r.last))
	}
	a, b := g.runs[p.first], g.runs[p.second]
	return fmt.Sprintf("key %s was set to %s before it was set to %s", g.name(a.key), values(a), values(b))
}
