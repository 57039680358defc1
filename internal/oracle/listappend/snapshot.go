package listappend

import (
	"cmp"
	"maps"
	"slices"

	"github.com/thesis/thesis/internal/oracle/dependency"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// Under snapshot isolation, of two transactions that append to one key, one commits
// before the other starts. Where no read shows which, each way has to be tried.
// That matters only within a component of the graph: the components themselves
// can run one after another.

// tangle is a component in which some appends have no known order.
type tangle struct {
	*checker
	// numbers gives each node of the component its own, from 0.
	numbers map[int32]int32
	edges   []dependency.Edge
	rivals  []rivals
	steps   int64
}

// rivals are transactions whose appends to a key no read holds.
type rivals struct {
	key  int32
	txns []int32
}

// maxAssumed bounds the depth of the search, and so its memory.
const maxAssumed = 100_000

// orderTails reports the tangles that have no order. It returns a finding if it gives up.
func (c *checker) orderTails(edges []dependency.Edge, component []int32, steps int64) *oracle.Finding {
	tangles := c.tangles(edges, component)
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(tangles))) {
		t := tangles[id]
		t.steps = steps
		p := t.solve(0)
		if steps = t.steps; steps < 0 {
			const gaveUp = "The search for an order of the appends that no read holds reached its limit on steps."
			return &oracle.Finding{Status: oracle.Limit, Message: gaveUp}
		}
		if p != nil {
			c.found.Add(c.violation(p.class, p.txns, p.steps...))
		}
	}
	return nil
}

func (c *checker) tangles(edges []dependency.Edge, component []int32) map[int32]*tangle {
	tangles := map[int32]*tangle{}
	for key, k := range c.keys {
		together := map[int32][]int32{}
		for _, txn := range k.tail {
			together[component[txn]] = append(together[component[txn]], txn)
		}
		for id, txns := range together {
			if len(txns) < 2 {
				continue
			}
			if tangles[id] == nil {
				tangles[id] = &tangle{checker: c, numbers: map[int32]int32{}}
			}
			tangles[id].rivals = append(tangles[id].rivals, rivals{int32(key), txns})
		}
	}
	for _, e := range edges {
		if t := tangles[component[e.From]]; t != nil {
			t.edges = append(t.edges, e)
			if _, ok := t.numbers[e.From]; !ok {
				t.numbers[e.From] = int32(len(t.numbers))
			}
		}
	}
	return tangles
}

// solve returns nil if the rivals can be ordered, or if it runs out of steps.
func (t *tangle) solve(depth int) *proof {
	if t.steps -= int64(len(t.edges)); t.steps < 0 || depth > maxAssumed {
		t.steps = -1
		return nil
	}
	choice, p := t.next()
	if p != nil || choice.Kind != dependency.Assumed {
		return p
	}
	var cases [2]*proof
	for i := range cases {
		t.edges = append(t.edges, choice)
		p := t.solve(depth + 1)
		t.edges = t.edges[:len(t.edges)-1]
		if p == nil || !slices.Contains(p.assumes, choice) {
			return p
		}
		p.assumes = slices.DeleteFunc(p.assumes, func(e dependency.Edge) bool { return e == choice })
		p.steps = slices.Insert(p.steps, 0, history.Say(
			"No read shows the order of two appends to key %s. Suppose that #%d went before #%d.",
			t.keys[choice.Key], t.at(choice.From), t.at(choice.To)))
		cases[i], choice.From, choice.To = p, choice.To, choice.From
	}
	a, b := cases[0], cases[1]
	// Holding a proof costs far more than a step, and one of many cases grows quickly.
	t.steps -= 100 * int64(len(a.steps)+len(b.steps))
	return &proof{a.class, append(a.txns, b.txns...), append(a.steps, b.steps...), append(a.assumes, b.assumes...)}
}

// next finds a cycle or, in one order of the starts and commits, two rivals that overlap.
func (t *tangle) next() (dependency.Edge, *proof) {
	number := func(node int32) int32 { return t.numbers[node] }
	g := dependency.Snapshots(int32(len(t.numbers)), t.edges, number)
	rank, count := g.Components()
	if count < g.Size() {
		return dependency.Edge{}, t.prove(g.Cycle(0))
	}
	commit := func(txn int32) int32 { return dependency.Commit(number(txn)) }
	for _, r := range t.rivals {
		t.steps -= int64(len(r.txns))
		// What comes later has the lower rank.
		slices.SortFunc(r.txns, func(a, b int32) int { return cmp.Compare(rank[commit(b)], rank[commit(a)]) })
		for i, later := range r.txns[1:] {
			if rank[dependency.Start(number(later))] > rank[commit(r.txns[i])] {
				return dependency.Edge{From: r.txns[i], To: later, Key: r.key, Kind: dependency.Assumed}, nil
			}
		}
	}
	return dependency.Edge{}, nil
}
