package dependency

import (
	"slices"

	"github.com/thesis/thesis/internal/oracle/consistency"
)

// stage is one shape of cycle.
type stage struct {
	// from is the least isolation that forbids it.
	from consistency.Isolation
	// kinds are the edges that it may have, and culprits those that set it apart from the stages before.
	kinds, culprits Kind
	// single keeps it to one RW edge.
	single bool
}

// stages lists the shapes, the gravest first.
var stages = []stage{
	{consistency.Uncommitted, WW, WW, false},
	{consistency.Committed, WW | WR, WR, false},
	{consistency.Snapshot, ^ordering, RW, true},
	{consistency.Snapshot, ^ordering, RW | Claim, false},
	{consistency.Serial, ^ordering, RW, false},
}

// layout has the cycles of a stage and of those before it, which may also have edges of some other kinds.
func (s stage) layout(nodes int32, edges []Edge, others Kind) *Layout {
	if s.from == consistency.Snapshot {
		return snapshots(nodes, edges, s.kinds|others, func(node int32) int32 { return node })
	}
	return plain(nodes, edges, s.kinds|others)
}

func (g *Graph) stages() []stage {
	return slices.DeleteFunc(slices.Clone(stages), func(s stage) bool { return s.from > g.Rules.Isolation })
}

// Gravest returns a cycle that the rules forbid, or nil. It looks for the gravest shape first, so that a
// history is given the same class at every level that forbids it.
func (g *Graph) Gravest() []Edge {
	forbidden := g.stages()
	for _, s := range forbidden {
		if s.single {
			continue
		}
		if cycle := s.layout(g.Nodes, g.Edges, 0).Cycle(Effort); cycle != nil {
			return cycle
		}
	}
	if g.Rules.Order == consistency.AnyOrder {
		return nil
	}
	return forbidden[len(forbidden)-1].layout(g.Nodes, g.Edges, ordering).Cycle(Effort)
}

// Survey returns a cycle of each class that the rules forbid, and the edges without which there is none.
//
// One wrong read closes cycles of many shapes, by way of its neighbours. So the edges to blame for one
// class are left out of the search for any that is less grave both in its shape and in the order that it needs.
// The search for each follows about so many arcs more than the graph has.
func (g *Graph) Survey(effort int64) (cycles [][]Edge, blamed map[Edge]bool) {
	orders := []Kind{0}
	if g.Rules.Order != consistency.AnyOrder {
		orders = append(orders, ordering)
	}
	blamed = map[Edge]bool{}
	blamedAt := make([][]Edge, len(stages))
	for _, order := range orders {
		edges := slices.Clone(g.Edges)
		leaveOut := func(culprits []Edge) {
			out := make(map[Edge]bool, len(culprits))
			for _, e := range culprits {
				out[e], blamed[e] = true, true
			}
			edges = slices.DeleteFunc(edges, func(e Edge) bool { return len(out) > 0 && out[e] })
		}
		for i, s := range g.stages() {
			leaveOut(blamedAt[i])
			var cycle []Edge
			layout := s.layout(g.Nodes, edges, order)
			if blamedAt[i] = layout.inCycles(s.culprits); s.single && blamedAt[i] != nil {
				cycle, blamedAt[i] = plain(g.Nodes, edges, s.kinds&^RW|order).closedBy(blamedAt[i], effort)
			} else if blamedAt[i] != nil {
				cycle = layout.Cycle(effort)
			}
			if leaveOut(blamedAt[i]); cycle != nil {
				cycles = append(cycles, cycle)
			}
		}
	}
	return cycles, blamed
}

// inCycles lists the edges of some kinds that are part of a cycle.
func (g *Layout) inCycles(kinds Kind) (edges []Edge) {
	component, _ := g.Components()
	for node := range g.Size() {
		for _, a := range g.from(node) {
			if a.edge >= 0 && g.edges[a.edge].Kind&kinds != 0 && component[node] == component[a.to] {
				edges = append(edges, g.edges[a.edge])
			}
		}
	}
	return edges
}

// closedBy finds which of some further edges would each close a cycle, and the shortest such cycle.
func (g *Layout) closedBy(further []Edge, effort int64) (shortest, closing []Edge) {
	component, _ := g.Components()
	marks, fewest := make([]mark, g.Size()), 0
	for i := 0; i < len(further) && effort > 0; i++ {
		e, round := further[i], int32(i+1)
		marks[e.To].round = round
		for next := []int32{e.To}; len(next) > 0 && marks[e.From].round != round; next = next[1:] {
			for _, a := range g.from(next[0]) {
				// No arc leads to a higher component.
				if effort--; marks[a.to].round != round && component[a.to] >= component[e.From] {
					marks[a.to], next = mark{round: round, from: next[0], by: a}, append(next, a.to)
				}
			}
		}
		if marks[e.From].round != round {
			continue
		}
		cycle := []Edge{e}
		for node := e.From; node != e.To; node = marks[node].from {
			cycle = append(cycle, g.edges[marks[node].by.edge])
		}
		slices.Reverse(cycle)
		if n := len(Shorten(cycle, nil)); shortest == nil || n < fewest {
			shortest, fewest = cycle, n
		}
		closing = append(closing, e)
	}
	return shortest, closing
}
