package floor

import "slices"

// holders learns which nodes hold the same data, from which of them answered for which keys.
// The shards of a store share no key. Its replicas do, also if only one of them answers at a time.
type holders struct {
	// of lists the nodes that have answered for each key.
	of map[string][]string
	// shared holds each ordered pair of nodes that have answered for one key.
	shared map[[2]string]bool
	// firstAnswer and firstFollowed hold the index at which a node was first seen to do so.
	firstAnswer, firstFollowed map[string]int64
}

func newHolders() holders {
	return holders{map[string][]string{}, map[[2]string]bool{}, map[string]int64{}, map[string]int64{}}
}

func (h holders) follows(node string, index int64) {
	if _, seen := h.firstFollowed[node]; !seen {
		h.firstFollowed[node] = index
	}
}

func (h holders) complete(op operation) {
	if !op.served() {
		return
	}
	if _, seen := h.firstAnswer[op.Node]; !seen {
		h.firstAnswer[op.Node] = op.Index
	}
	for _, key := range slices.Concat(op.reads, op.writes) {
		if slices.Contains(h.of[key], op.Node) {
			continue
		}
		h.of[key] = append(h.of[key], op.Node)
		for _, other := range h.of[key] {
			h.shared[[2]string{op.Node, other}], h.shared[[2]string{other, op.Node}] = true, true
		}
	}
}

// answered reports whether a node had answered for any key before an index.
func (h holders) answered(node string, before int64) bool {
	first, seen := h.firstAnswer[node]
	return seen && first < before
}

// followed reports whether a node had said that it is a follower by an index.
func (h holders) followed(node string, by int64) bool {
	first, seen := h.firstFollowed[node]
	return seen && first <= by
}

// share reports whether two nodes have answered for one key. A node that has answered shares with itself.
func (h holders) share(a, b string) bool { return h.shared[[2]string{a, b}] }
