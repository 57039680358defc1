package server

import (
	"maps"
	"slices"
)

// The kernel knows a file by a node, which is its id. But an overlay reaches a node by the name under which it first
// met it, and answers ESTALE to all the others once that name has gone. So in an overlay each name of a file has a
// node of its own, and the kernel may cache nothing that a write through another would outdate.

// isInOverlay reports whether a folder is in an overlay's upper layer, which lies beside the overlay's work folder.
func (n *inode) isInOverlay() bool {
	return slices.ContainsFunc(n.way(), func(above *inode) bool {
		work := above.entries["work"]
		return work != nil && work.entries["work"].isBareFolder()
	})
}

// splitNodes is called before a file gains a name.
func (n *inode) splitNodes() {
	if n.nodes == nil && n.links > 0 && n.home.dir.isInOverlay() {
		n.nodes = map[slot]uint64{n.home: n.id}
	}
}

// nodeAt returns the node of the file that has a name.
func (s *store) nodeAt(at slot) uint64 {
	n := at.get()
	if n.nodes == nil {
		return n.id
	}
	if n.nodes[at] == 0 {
		s.inodes++
		n.nodes[at] = s.inodes
	}
	return n.nodes[at]
}

// takeNode takes from a name its own node, if it has one, and returns what gives that to another.
func takeNode(from slot) (give func(to slot)) {
	n := from.get()
	if n == nil || n.nodes == nil {
		return func(slot) {}
	}
	node := n.nodes[from]
	delete(n.nodes, from)
	return func(to slot) { n.nodes[to] = node }
}

// allNodes may list one twice.
func (n *inode) allNodes() []uint64 { return slices.AppendSeq([]uint64{n.id}, maps.Values(n.nodes)) }
