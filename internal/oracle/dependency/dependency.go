// Package dependency is the graph of which transaction must precede which. A cycle in it is one of
// Adya's anomalies. The transactional models infer the edges, and this package finds and names the cycles.
package dependency

import (
	"slices"

	"github.com/thesis/thesis/internal/oracle/consistency"
)

// Kind is the reason for an edge. Kinds are bits, so that one value is a set of them.
type Kind uint16

const (
	// WW says that To wrote after From.
	WW Kind = 1 << iota
	// WR says that To read a write of From.
	WR
	// RW says that From did not see a write of To.
	RW
	// Claim is a WW that holds only if no update is lost: From wrote a key that it had read without To's write.
	Claim
	// Assumed is a WW that a search is trying.
	Assumed
	// Onward leaves a hub, and goes on with the RW that entered it.
	Onward
	// Process says that one process ran From and then To.
	Process
	// RT says that From finished before To began.
	RT
	// Later is the Onward of an RT.
	Later

	ordering = Process | RT | Later
	anyKind  = ^Kind(0)
)

// Edge says that From must precede To. A transaction is named by its index. A node past the
// transactions is a hub, through which many precede many without an edge for each pair.
type Edge struct {
	From, To int32
	// Key and Read are the model's evidence.
	Key, Read int32
	Kind      Kind
}

// Graph holds the edges that some rules care about.
type Graph struct {
	Rules consistency.Rules
	Nodes int32
	Edges []Edge
}

// Add adds an edge, unless it is from a transaction to itself.
func (g *Graph) Add(e Edge) {
	if e.From != e.To {
		g.Edges = append(g.Edges, e)
	}
}

// Hub adds a node that is no transaction.
func (g *Graph) Hub() int32 {
	g.Nodes++
	return g.Nodes - 1
}

// Tangled returns the part of the graph that cycles can be in, or nil if there is none. It also
// numbers each node's strongly connected component, so that no edge leads to a higher number.
func (g *Graph) Tangled() (part *Graph, component []int32) {
	component, count := plain(g.Nodes, g.Edges, anyKind).Components()
	if count == g.Nodes {
		return nil, component
	}
	across := func(e Edge) bool { return component[e.From] != component[e.To] }
	return &Graph{g.Rules, g.Nodes, slices.DeleteFunc(slices.Clone(g.Edges), across)}, component
}
