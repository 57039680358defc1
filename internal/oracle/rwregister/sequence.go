package rwregister

import (
	"cmp"
	"slices"
)

// sequence keeps a graph's nodes in an order that every arc agrees with, as arcs come and go. It moves only
// the nodes between the ends of a new arc, by Pearce and Kelly's algorithm.
type sequence struct {
	nodes []node
	arcs  []arc
	// steps is lowered for each arc that is followed.
	steps int64
	round int32
	// after and before are the nodes that the last arc to be added had moved, and ranks is scratch.
	after, before, ranks []int32
}

// The two ways to follow an arc.
const (
	forwards = iota
	backwards
)

type node struct {
	rank int32
	// first is the head of its list of arcs, each way.
	first [2]int32
	// round is the latest search to reach it, and by the arc that did.
	round, by int32
}

type arc struct {
	// to is where it leads, and next the following arc of the node that it leaves, each way.
	to, next [2]int32
	edge     int32
}

func newSequence(nodes, arcs int) *sequence {
	s := &sequence{nodes: make([]node, nodes), arcs: make([]arc, 0, arcs)}
	for i := range s.nodes {
		s.nodes[i] = node{rank: none, first: [2]int32{none, none}}
	}
	return s
}

// link adds an arc with no regard to the order, and returns its index.
func (s *sequence) link(from, to, edge int32) int32 {
	out, in, a := &s.nodes[from].first[forwards], &s.nodes[to].first[backwards], int32(len(s.arcs))
	s.arcs = append(s.arcs, arc{[2]int32{to, from}, [2]int32{*out, *in}, edge})
	*out, *in = a, a
	return a
}

func (s *sequence) unlink(a int32) {
	for way := range 2 {
		at := &s.nodes[s.arcs[a].to[1-way]].first[way]
		for ; *at != a; s.steps-- {
			at = &s.arcs[*at].next[way]
		}
		*at = s.arcs[a].next[way]
	}
}

// sort gives the nodes their first order: that of some of them, each after all that must precede it,
// and then the rest. It is false if the arcs have a cycle.
func (s *sequence) sort(preferred []int32) bool {
	const open = -2
	var path []int32
	var rank int32
	enter := func(n int32) {
		s.nodes[n].rank, s.nodes[n].by, path = open, s.nodes[n].first[backwards], append(path, n)
	}
	for i := range len(preferred) + len(s.nodes) {
		root := int32(i - len(preferred))
		if root < 0 {
			root = preferred[i]
		}
		if s.nodes[root].rank == none {
			enter(root)
		}
		for len(path) > 0 {
			n := &s.nodes[path[len(path)-1]]
			if n.by == none {
				n.rank, rank, path = rank, rank+1, path[:len(path)-1]
				continue
			}
			a := s.arcs[n.by]
			switch n.by = a.next[backwards]; s.nodes[a.to[backwards]].rank {
			case open:
				return false
			case none:
				enter(a.to[backwards])
			}
		}
	}
	return true
}

func (s *sequence) precedes(a, b int32) bool { return s.nodes[a].rank < s.nodes[b].rank }

// makeRoom moves nodes so that one precedes another. If arcs lead from the second to
// the first, it moves none, and returns the edges of a shortest such path.
func (s *sequence) makeRoom(first, second int32) (path []int32, ok bool) {
	if s.after, s.before = s.after[:0], s.before[:0]; s.precedes(first, second) {
		return nil, true
	}
	s.round++
	if s.after = s.reach(s.after, second, first, forwards); s.nodes[first].round == s.round {
		for n := first; n != second; n = s.arcs[s.nodes[n].by].to[backwards] {
			path = append(path, s.arcs[s.nodes[n].by].edge)
		}
		slices.Reverse(path)
		return path, false
	}
	s.before, s.ranks = s.reach(s.before, first, second, backwards), s.ranks[:0]
	for _, moved := range [][]int32{s.before, s.after} {
		slices.SortFunc(moved, func(a, b int32) int { return cmp.Compare(s.nodes[a].rank, s.nodes[b].rank) })
		for _, n := range moved {
			s.ranks = append(s.ranks, s.nodes[n].rank)
		}
	}
	slices.Sort(s.ranks)
	for i, n := range s.before {
		s.nodes[n].rank = s.ranks[i]
	}
	for i, n := range s.after {
		s.nodes[n].rank = s.ranks[len(s.before)+i]
	}
	return nil, true
}

// reach lists the nodes that arcs lead to from one, up to the rank of another. It stops if it meets that other.
func (s *sequence) reach(reached []int32, from, bound int32, way int) []int32 {
	low, high := s.nodes[from].rank, s.nodes[bound].rank
	low, high = min(low, high), max(low, high)
	s.nodes[from].round, reached = s.round, append(reached, from)
	for i := 0; i < len(reached) && reached[i] != bound; i++ {
		for a := s.nodes[reached[i]].first[way]; a != none; a = s.arcs[a].next[way] {
			s.steps--
			to := s.arcs[a].to[way]
			if n := &s.nodes[to]; n.round != s.round && low <= n.rank && n.rank <= high {
				n.round, n.by, reached = s.round, a, append(reached, to)
			}
		}
	}
	return reached
}
