package listappend

import (
	"container/heap"
	"math"
	"slices"
)

// arc is an edge as one graph has it.
type arc struct {
	to int32
	// edge is its index among the edges, or -1 from a transaction's start to its commit.
	edge int32
}

// graph lists the arcs that leave each node.
type graph struct {
	edges  []edge
	starts []int32
	arcs   []arc
}

func (g *graph) size() int32           { return int32(len(g.starts) - 2) }
func (g *graph) from(node int32) []arc { return g.arcs[g.starts[node]:g.starts[node+1]] }

// build makes a graph of the arcs that each gives, twice over.
func build(nodes int32, edges []edge, each func(add func(from, to, edge int32))) *graph {
	g := &graph{edges: edges, starts: make([]int32, nodes+2)}
	each(func(from, _, _ int32) { g.starts[from+2]++ })
	for i := 1; i < len(g.starts); i++ {
		g.starts[i] += g.starts[i-1]
	}
	g.arcs = make([]arc, g.starts[nodes+1])
	each(func(from, to, edge int32) {
		g.arcs[g.starts[from+1]] = arc{to, edge}
		g.starts[from+1]++
	})
	return g
}

// plainGraph has the edges of some kinds.
func plainGraph(nodes int32, edges []edge, kinds kind) *graph {
	return build(nodes, edges, func(add func(from, to, edge int32)) {
		for i, e := range edges {
			if e.kind&kinds != 0 {
				add(e.from, e.to, int32(i))
			}
		}
	})
}

// snapshotGraph has a start and a commit for each node, which number gives. A
// transaction starts after what it saw commits, and before what it missed does.
// Its cycles are those with no two rw edges in a row.
func snapshotGraph(nodes int32, edges []edge, number func(node int32) int32) *graph {
	return build(2*nodes, edges, func(add func(from, to, edge int32)) {
		for node := range nodes {
			add(start(node), commit(node), -1)
		}
		for i, e := range edges {
			switch from, to := number(e.from), number(e.to); e.kind {
			case rt:
			case rw:
				add(start(from), commit(to), int32(i))
			case onward:
				add(commit(from), commit(to), int32(i))
			default:
				add(commit(from), start(to), int32(i))
			}
		}
	})
}

func start(node int32) int32  { return 2 * node }
func commit(node int32) int32 { return 2*node + 1 }

// components numbers the strongly connected components, by Tarjan's algorithm, so
// that no arc leads to a higher number. The graph has a cycle if they are fewer than its nodes.
func (g *graph) components() (component []int32, count int32) {
	type call struct{ node, next, index int32 }
	const done = math.MaxInt32
	component = make([]int32, g.size())
	low := make([]int32, g.size())
	var (
		calls   []call
		stack   []int32
		visited int32
	)
	visit := func(node int32) {
		visited++
		low[node], stack, calls = visited, append(stack, node), append(calls, call{node, g.starts[node], visited})
	}
	// Edges mostly lead forwards in time, so from the end the calls stay shallow.
	for root := g.size() - 1; root >= 0; root-- {
		if low[root] == 0 {
			visit(root)
		}
		for len(calls) > 0 {
			c := &calls[len(calls)-1]
			if c.next < g.starts[c.node+1] {
				if to := g.arcs[c.next].to; low[to] == 0 {
					visit(to)
				} else {
					low[c.node] = min(low[c.node], low[to])
					c.next++
				}
				continue
			}
			if low[c.node] == c.index {
				for top := int32(-1); top != c.node; stack = stack[:len(stack)-1] {
					top = stack[len(stack)-1]
					component[top], low[top] = count, done
				}
				count++
			}
			calls = calls[:len(calls)-1]
		}
	}
	return component, count
}

// weight favours a short cycle, and one with few rw edges, which is the graver anomaly.
func (g *graph) weight(a arc) int64 {
	switch {
	case a.edge < 0 || g.edges[a.edge].kind == onward:
		return 0
	case g.edges[a.edge].kind == rw:
		return 8
	}
	return 1
}

// cycleEffort bounds the arcs followed in looking for a lighter cycle than the first.
const cycleEffort = 2_000_000

// cycle returns the edges of a light cycle, or nil if there is none.
func (g *graph) cycle(effort int64) []edge {
	component, count := g.components()
	if count == g.size() {
		return nil
	}
	s := &cycleSearch{graph: g, component: component, weight: math.MaxInt64, marks: make([]mark, g.size())}
	for node := int32(0); node < g.size() && (s.best == nil || s.effort < effort); node++ {
		s.through(node)
	}
	// A cycle that meets a transaction twice has a lighter one through some of its nodes.
	for before := int64(-1); before != s.weight; {
		before = s.weight
		for i, cycle := 0, s.best; i < len(cycle) && s.effort < 4*cycleEffort; i++ {
			s.through(cycle[i].to)
		}
	}
	var edges []edge
	for _, a := range s.best {
		if a.edge >= 0 {
			edges = append(edges, g.edges[a.edge])
		}
	}
	return edges
}

type cycleSearch struct {
	*graph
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
			distance, m := at.distance+s.graph.weight(a), &s.marks[a.to]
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
