package rwregister

import (
	"slices"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/oracle/dependency"
)

const (
	// stepsForOthers bounds the search once the verdict is known, since further classes are not worth a long wait.
	stepsForOthers = 10 * dependency.Effort
	// stepsEach is, for each transaction, several times what a search takes if it does not lose its way.
	stepsEach = 500
)

// findCycles reports a cycle of each class. It is false if it ran out of steps.
func (c *checker) findCycles(steps int64) (decided bool) {
	g := c.infer(c.level.Rules())
	if c.isolation < consistency.Snapshot {
		c.survey(g, steps)
		return true
	}
	s := g.newSearch()
	if s == nil {
		blamed := c.survey(g, steps)
		g.Edges = slices.DeleteFunc(g.Edges, func(e dependency.Edge) bool { return blamed[e] })
		s = g.newSearch()
	}
	if g.Rules.Order != consistency.RealTime && len(c.found) == 0 {
		if c.pursue(s, &steps, c.attempt(steps)/4) || len(c.found) == 0 && c.fitsNearRealTime(&steps) {
			return true
		}
	}
	return c.pursue(s, &steps, steps)
}

// attempt is how many of the steps that are left may go to a search which has an alternative.
func (c *checker) attempt(steps int64) int64 { return min(steps/2, stepsEach*int64(len(c.txns))) }

// survey reports the cycles that hold whatever the order of the writes, and returns the edges to blame.
func (c *checker) survey(g *inference, steps int64) map[dependency.Edge]bool {
	tangled, _ := g.Tangled()
	if tangled == nil {
		return nil
	}
	cycles, blamed := tangled.Survey(min(steps, dependency.Effort))
	for _, cycle := range cycles {
		c.report(g.proveByCycle(cycle))
	}
	return blamed
}

// pursue gives a search some of the steps, and reports all that it refutes. It is true if the search ended.
func (c *checker) pursue(s *search, steps *int64, share int64) (ended bool) {
	for s.steps, *steps = share, *steps-share; ; {
		if len(c.found) > 0 {
			s.steps = min(s.steps, stepsForOthers)
		}
		r := s.refute()
		if r == nil {
			return len(s.pending) == 0
		}
		if p := s.proveByCases(r); !c.reportLeast(p, &s.steps) {
			c.report(p)
		}
	}
}

// fitsNearRealTime looks for an order in which no write is far from its time, at a level that does not ask for
// that. Such an order will do all the same, most systems have one, and a search that keeps to it stays local.
// It stops early if it meets a violation of the level itself.
func (c *checker) fitsNearRealTime(steps *int64) bool {
	span, writers := c.txns[len(c.txns)-1].Invoke, make([]bool, len(c.txns))
	for _, v := range c.versions {
		if v.writer != none {
			writers[v.writer] = c.committed[v.writer]
		}
	}
	for slack := int64(0); slack < span && len(c.found) == 0; slack = max(16, 4*slack) {
		g := c.infer(c.level.Rules())
		g.AddCommitOrder(c.txns, writers, slack)
		s := g.newSearch()
		if *steps -= int64(len(g.Edges)); *steps < 0 {
			return false
		} else if s == nil {
			continue
		}
		share := c.attempt(*steps)
		s.steps = share
		if r := s.refute(); r != nil {
			c.reportLeast(g.proveByCases(r), &s.steps)
		} else if len(s.pending) == 0 {
			return true
		}
		*steps -= share - s.steps
	}
	return false
}
