package dependency

import "math"

// arc is an edge as one layout has it.
type arc struct {
	to int32
	// edge is its index among the edges, or -1 from a transaction's start to its commit.
	edge int32
}

// Layout lists the arcs that leave each node.
type Layout struct {
	edges  []Edge
	starts []int32
	arcs   []arc
}

// Size counts the nodes.
func (g *Layout) Size() int32 { return int32(len(g.starts) - 2) }

func (g *Layout) from(node int32) []arc { return g.arcs[g.starts[node]:g.starts[node+1]] }

// build lays out the arcs that each gives, twice over.
func build(nodes int32, edges []Edge, each func(add func(from, to, edge int32))) *Layout {
	g := &Layout{edges: edges, starts: make([]int32, nodes+2)}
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

// plain has the edges of some kinds.
func plain(nodes int32, edges []Edge, kinds Kind) *Layout {
	return build(nodes, edges, func(add func(from, to, edge int32)) {
		for i, e := range edges {
			if e.Kind&kinds != 0 {
				add(e.From, e.To, int32(i))
			}
		}
	})
}

// Snapshots has a Start and a Commit for each node, which number gives. Its cycles are those
// with no two RW edges in a row.
func Snapshots(nodes int32, edges []Edge, number func(node int32) int32) *Layout {
	return snapshots(nodes, edges, anyKind, number)
}

func snapshots(nodes int32, edges []Edge, kinds Kind, number func(node int32) int32) *Layout {
	return build(2*nodes, edges, func(add func(from, to, edge int32)) {
		for node := range nodes {
			add(Start(node), Commit(node), -1)
		}
		for i, e := range edges {
			if e.Kind&kinds != 0 {
				from, to := Moments(e.Kind, number(e.From), number(e.To))
				add(from, to, int32(i))
			}
		}
	})
}

// Moments gives the two moments that an edge puts in order under snapshot isolation. A transaction
// starts after what it follows commits, and before what it missed does.
func Moments(kind Kind, from, to int32) (earlier, later int32) {
	switch kind {
	case RW:
		return Start(from), Commit(to)
	case Onward:
		return Commit(from), Commit(to)
	}
	return Commit(from), Start(to)
}

// Start is the moment at which a transaction takes its snapshot.
func Start(node int32) int32 { return 2 * node }

// Commit is the moment at which its writes show.
func Commit(node int32) int32 { return 2*node + 1 }

// NodeOf is the reverse of Start and of Commit.
func NodeOf(moment int32) int32 { return moment / 2 }

// Components numbers the strongly connected components, by Tarjan's algorithm, so
// that no arc leads to a higher number. The graph has a cycle if they are fewer than its nodes.
func (g *Layout) Components() (component []int32, count int32) {
	type call struct{ node, next, index int32 }
	const done = math.MaxInt32
	component = make([]int32, g.Size())
	low := make([]int32, g.Size())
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
	for root := g.Size() - 1; root >= 0; root-- {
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
