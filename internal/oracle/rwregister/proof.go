package rwregister

import (
	"slices"

	"github.com/thesis/thesis/internal/oracle/dependency"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// proof shows that some transactions cannot all be true. Its steps are worded only if it is reported.
type proof struct {
	class string
	ops   []*history.Op
	steps func() []oracle.Step
}

// proof is of some transactions, among which none stands for the writer of an initial version.
func (c *checker) proof(class string, txns []int32, steps func() []oracle.Step) proof {
	txns = slices.DeleteFunc(txns, func(txn int32) bool { return txn == none })
	slices.Sort(txns)
	return proof{class, history.Pick(c.txns, slices.Compact(txns)), steps}
}

// citation gathers what some cycles rest on.
type citation struct {
	*inference
	cited []int32
	// inRuns holds the versions whose whole run has been cited.
	inRuns map[int32]bool
}

func (c *citation) cycle(cycle []dependency.Edge) {
	for _, e := range dependency.Shorten(cycle, nil) {
		c.cited = append(c.cited, e.From)
		switch e.Kind {
		case dependency.Claim:
			c.run(e.Read)
		case dependency.RW:
			v := c.reads[e.Read].version
			if c.cited = append(c.cited, c.versions[v].writer); c.versions[v].next == none {
				c.run(v)
			}
		}
	}
}

// run cites the writers of a run, given its last version.
func (c *citation) run(v int32) {
	for ; !c.inRuns[v]; v = c.replaced(v) {
		if c.inRuns[v], c.cited = true, append(c.cited, c.versions[v].writer); !c.linked(v) {
			return
		}
	}
}

func (g *inference) proveByCycle(cycle []dependency.Edge) proof {
	c := citation{inference: g, inRuns: map[int32]bool{}}
	c.cycle(cycle)
	return g.proof(dependency.Classify(cycle), c.cited, func() []oracle.Step { return g.explainCycle(cycle) })
}

func (g *inference) proveByCases(whole *refutation) proof {
	c, met := citation{inference: g, inRuns: map[int32]bool{}}, map[*refutation]bool{}
	var cycles [][]dependency.Edge
	for left := slices.Clone(whole.cases); len(left) > 0; left = left[1:] {
		r := left[0]
		if r == nil || met[r] {
			continue
		}
		met[r], left = true, append(left, r.cases...)
		c.run(g.runs[r.of.first].last)
		c.run(g.runs[r.of.second].last)
		if r.cycle != nil {
			cycles = append(cycles, r.cycle)
			c.cycle(r.cycle)
		}
		for _, used := range r.uses {
			left = append(left, used.reason)
		}
	}
	return g.proof(dependency.Classify(cycles...), c.cited, func() []oracle.Step { return g.explainCases(whole) })
}
