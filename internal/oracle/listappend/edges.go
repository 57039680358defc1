package listappend

import (
	"cmp"
	"slices"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/oracle/dependency"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// inference builds the edges that the level cares about.
type inference struct {
	*checker
	dependency.Graph
}

// infer returns the dependencies, and any lost update, whose edges go neither way.
func (c *checker) infer() (*inference, *oracle.Finding) {
	size := 3 * len(c.txns)
	for _, k := range c.keys {
		size += len(k.appends) + 2*len(k.reads)
	}
	g := &inference{c, dependency.Graph{
		Rules: c.level.Rules(), Nodes: int32(len(c.txns)), Edges: make([]dependency.Edge, 0, size),
	}}
	var lost *oracle.Finding
	for i := range c.keys {
		g.addKey(int32(i))
		if c.isolation >= consistency.Snapshot {
			lost = cmp.Or(lost, g.addMissedTail(int32(i)))
		}
	}
	g.AddOrder(c.txns, c.committed, dependency.Sessions(g.Rules.Order, c.txns))
	return g, lost
}

// link adds an edge. Its evidence is a key and, unless it is a WW, one of that key's reads.
func (g *inference) link(kind dependency.Kind, from, to, key, read int32) {
	g.Add(dependency.Edge{From: from, To: to, Key: key, Read: read, Kind: kind})
}

func (k *key) writerAt(place int32) int32 { return k.appends[k.order[place]].txn }

func (g *inference) addKey(key int32) {
	k := g.keys[key]
	length, last := int32(len(k.order)), int32(-1)
	for place := range length {
		if place > 0 {
			g.link(dependency.WW, last, k.writerAt(place), key, 0)
		}
		last = k.writerAt(place)
	}
	// What no read holds comes after all that some read does.
	for _, w := range k.appends {
		if w.place == unread && g.committed[w.txn] && w.txn != last &&
			(len(k.tail) == 0 || k.tail[len(k.tail)-1] != w.txn) {
			if k.tail = append(k.tail, w.txn); last >= 0 {
				g.link(dependency.WW, last, w.txn, key, 0)
			}
		}
	}
	for i, r := range k.reads {
		if r.others > 0 {
			g.link(dependency.WR, k.writerAt(r.others-1), r.txn, key, int32(i))
		}
		if r.others < length && g.isolation >= consistency.Snapshot {
			g.link(dependency.RW, r.txn, k.writerAt(r.others), key, int32(i))
		}
	}
}

// addMissedTail orders each read of the whole known list before the key's tail.
func (g *inference) addMissedTail(key int32) *oracle.Finding {
	k := g.keys[key]
	if len(k.tail) == 0 {
		return nil
	}
	var readers []int32
	first := int32(-1)
	for i, r := range k.reads {
		if int(r.others) < len(k.order) {
			continue
		}
		readers = append(readers, int32(i))
		if _, appends := slices.BinarySearch(k.tail, r.txn); !appends {
			continue
		}
		if first >= 0 && k.reads[first].txn != r.txn {
			return g.lostUpdate(k, k.reads[first], r)
		}
		first = int32(i)
	}
	var next int32
	kind := dependency.Onward
	if first >= 0 {
		next, kind = k.reads[first].txn, dependency.Claim
	} else {
		next = g.Hub()
	}
	for _, i := range readers {
		g.link(dependency.RW, k.reads[i].txn, next, key, i)
	}
	for _, txn := range k.tail {
		g.link(kind, next, txn, key, first)
	}
	return nil
}

func (c *checker) lostUpdate(k *key, a, b read) *oracle.Finding {
	missed := func(r read, other int32) oracle.Step {
		return history.Order(c.txns[r.txn], c.txns[other], "rw",
			"#%d read key %s as %s, without the append of #%d, and then appended to it.",
			c.at(r.txn), k, history.Showing(r.value), c.at(other))
	}
	return c.violation(dependency.GSingle, []int32{a.txn, b.txn}, missed(a, b.txn), missed(b, a.txn),
		history.Say("Whichever appended second had missed the append of the first."))
}
