package rwregister

import (
	"cmp"
	"slices"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/oracle/history"
)

// The search takes the first cycle that it meets, which may lean on real time where the anomaly does not,
// or go a long way round. So a proof's transactions are judged again by themselves.

const (
	// stepsToSetUp is charged for each transaction that is judged again.
	stepsToSetUp = 200
	// The work on one proof is bounded by stepsToNarrow, beyond judging all of it so many times again.
	stepsToNarrow, timesAgain = 5_000_000, 30
)

// reportLeast reports a proof's anomaly under each of the weakest rules that forbid it.
// It is false if it finds that none do, or runs out of steps.
func (c *checker) reportLeast(p proof, steps *int64) bool {
	share := int64(stepsToNarrow + timesAgain*stepsToSetUp*len(p.ops))
	left := share
	level := c.level.Rules()
	var broken []consistency.Rules
	for _, order := range slices.Compact([]consistency.Order{consistency.AnyOrder, level.Order}) {
		for isolation := consistency.Snapshot; isolation <= level.Isolation; isolation++ {
			rules := consistency.Rules{Isolation: isolation, Order: order}
			if slices.ContainsFunc(broken, func(r consistency.Rules) bool { return r.Isolation <= isolation }) {
				continue
			}
			if again, ok := c.judgeAlone(p.ops, rules, &left); ok {
				if broken = append(broken, rules); !c.found.Has(again.class) {
					c.report(c.shrink(again, rules, &left))
				}
			}
		}
	}
	*steps -= share - left
	return broken != nil
}

// shrink leaves out of a proof ever smaller groups of transactions, where the rest still break the rules.
func (c *checker) shrink(p proof, rules consistency.Rules, steps *int64) proof {
	for size := len(p.ops) / 2; size > 0; size /= 2 {
		for at := 0; at < len(p.ops) && *steps >= 0; {
			rest := slices.Concat(p.ops[:at], p.ops[min(at+size, len(p.ops)):])
			if smaller, ok := c.judgeAlone(rest, rules, steps); ok {
				p = smaller
			} else {
				at += size
			}
		}
	}
	return p
}

// judgeAlone looks for a cycle among some committed transactions. It passes over what they read of others.
func (c *checker) judgeAlone(ops []*history.Op, rules consistency.Rules, steps *int64) (proof, bool) {
	part := &checker{
		isolation: rules.Isolation, initial: c.initial, partial: true,
		txns: ops, committed: slices.Repeat([]bool{true}, len(ops)),
	}
	for i := 0; i < len(ops) && rules.Order == consistency.Session; i++ {
		at, _ := slices.BinarySearchFunc(c.txns, ops[i], func(a, b *history.Op) int {
			return cmp.Compare(a.Invoke, b.Invoke)
		})
		part.sessions = append(part.sessions, c.sessions[at])
	}
	if *steps -= stepsToSetUp * int64(len(ops)); *steps < 0 || part.observe() != nil {
		return proof{}, false
	}
	g := part.infer(rules)
	s := g.newSearch()
	if s == nil {
		return g.proveByCycle(g.Gravest()), true
	}
	s.steps = *steps
	r := s.refute()
	if *steps = s.steps; r == nil {
		return proof{}, false
	}
	return g.proveByCases(r), true
}
