package dependency

import (
	"container/heap"
	"math"
	"slices"
)

// weight favours a short cycle, and one with few RW edges, which is the graver anomaly.
func (g *Layout) weight(a arc) int64 {
	switch {
	case a.edge < 0 || g.edges[a.edge].Kind&(Onward|Later) != 0:
		return 0
	case g.edges[a.edge].Kind == RW:
		return 8
	}
	return 1
}

// Effort bounds the arcs followed in looking for a lighter cycle than the first.
const Effort = 2_000_000

// Cycle returns the edges of a light cycle, or nil if there is none.
func (g *Layout) Cycle(effort int64) []Edge {
	component, count := g.Components()
	if count == g.Size() {
		return nil
	}
	s := &cycleSearch{Layout: g, component: component, weight: math.MaxInt64, marks: make([]mark, g.Size())}
	for node := int32(0); node < g.Size() && (s.best == nil || s.effort < effort); node++ {
		s.through(node)
	}
	// A cycle that meets a transaction twice has a lighter one through some of its nodes.
	for before := int64(-1); before != s.weight; {
		before = s.weight
		for i, cycle := 0, s.best; i < len(cycle) && s.effort < 4*Effort; i++ {
			s.through(cycle[i].to)
		}
	}
	var edges []Edge
	for _, a := range s.best {
		if a.edge >= 0 {
			edges = append(edges, g.edges[a.edge])
		}
	}
	return edges
}

type cycleSearch struct {
	*Layout
	component []int32
	best      []arc
	weight    int64
	effort    int64
	marks     []mark
	round     int32
}

// mark is how the latest round to reach a node did.
type mark struct {
	round, from int32
	by          arc
	distance    int64
}

// through looks, by Dijkstra's algorithm, for a lighter cycle through a node.
func (s *cycleSearch) through(root int32) {
	s.round++
	for q := (&queue{{root, 0}}); q.Len() > 0; {
		at := heap.Pop(q).(reached)
		if at.node != root && at.distance > s.marks[at.node].distance {
			continue
		}
		for _, a := range s.from(at.node) {
			s.effort++
			distance, m := at.distance+s.Layout.weight(a), &s.marks[a.to]
			switch {
			case s.component[a.to] != s.component[root], distance >= s.weight:
			case a.to == root:
				s.best, s.weight = []arc{a}, distance
				for node := at.node; node != root; node = s.marks[node].from {
					s.best = append(s.best, s.marks[node].by)
				}
				slices.Reverse(s.best)
			case m.round != s.round || distance < m.distance:
				*m = mark{s.round, at.node, a, distance}
				heap.Push(q, reached{a.to, distance})
			}
		}
	}
}

type reached struct {
	node     int32
	distance int64
}

type queue []reached

func (q *queue) Len() int           { return len(*q) }
func (q *queue) Less(i, j int) bool { return (*q)[i].distance < (*q)[j].distance }
func (q *queue) Swap(i, j int)      { (*q)[i], (*q)[j] = (*q)[j], (*q)[i] }
func (q *queue) Push(x any)         { *q = append(*q, x.(reached)) }

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
