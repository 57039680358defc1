package listappend

import (
	"slices"

	"github.com/thesis/thesis/pkg/oracle"
)

// maxCases bounds the orders that are tried of appends that no read holds.
const maxCases = 1 << 12

// relation says, for each pair of a witness's transactions, whether the first precedes the second.
type relation [][]bool

func newRelation(n int) relation {
	r := make(relation, n)
	for i := range r {
		r[i] = make([]bool, n)
	}
	return r
}

// dependencies is what must hold among a witness's transactions.
type dependencies struct {
	// before: the first committed before the second did what it did. missed: the
	// first read a list without the second's append. rivals: both append to one list.
	before, missed, rivals relation
}

func (h *lists) dependencies(txns []*txn, l level) dependencies {
	d := dependencies{newRelation(len(txns)), newRelation(len(txns)), newRelation(len(txns))}
	for i, a := range txns {
		for j, b := range txns {
			if i == j {
				continue
			}
			d.before[i][j] = l == strict && a.Type == oracle.Ok && a.Return < b.Invoke ||
				slices.ContainsFunc(b.reads, func(r listRead) bool { return r.sees(a) })
			d.missed[i][j] = slices.ContainsFunc(a.reads, func(r listRead) bool { return r.misses(b) })
			for key, elements := range a.appends {
				d.rivals[i][j] = d.rivals[i][j] || len(b.appends[key]) > 0
				if first := slices.Index(h.longest[key], elements[0]); first >= 0 {
					d.before[i][j] = d.before[i][j] || listRead{key: key, list: h.longest[key][:first]}.misses(b)
				}
			}
		}
	}
	return d
}

// hasNoOrder reports whether the dependencies make a cycle that the level forbids.
func (l level) hasNoOrder(d dependencies, cases *int) bool {
	edges := newRelation(len(d.before))
	for i := range edges {
		for j := range edges {
			edges[i][j] = edges[i][j] || d.before[i][j] || d.missed[i][j] && l != readCommitted && l != snapshot
			// Snapshot isolation allows a cycle in which one miss follows another.
			for k := 0; k < len(edges) && l == snapshot && d.before[i][j]; k++ {
				edges[i][k] = edges[i][k] || d.missed[j][k]
			}
		}
	}
	if *cases--; edges.hasCycle() {
		return true
	} else if l != snapshot || *cases < 0 {
		return false
	}
	// Rivals cannot overlap, so the witness holds only if each order of them makes a cycle.
	for i := range edges {
		for j := range i {
			if d.rivals[i][j] && !d.before[i][j] && !d.before[j][i] {
				return l.hasNoOrderIf(d, i, j, cases) && l.hasNoOrderIf(d, j, i, cases)
			}
		}
	}
	return false
}

func (l level) hasNoOrderIf(d dependencies, first, second int, cases *int) bool {
	d.before[first][second] = true
	defer func() { d.before[first][second] = false }()
	return l.hasNoOrder(d, cases)
}

// hasCycle takes away each transaction that nothing precedes, and reports whether any are left.
func (r relation) hasCycle() bool {
	preceding := make([]int, len(r))
	for _, row := range r {
		for to, precedes := range row {
			if precedes {
				preceding[to]++
			}
		}
	}
	for range r {
		first := slices.Index(preceding, 0)
		if first < 0 {
			return true
		}
		preceding[first] = -1
		for to, precedes := range r[first] {
			if precedes {
				preceding[to]--
			}
		}
	}
	return false
}
