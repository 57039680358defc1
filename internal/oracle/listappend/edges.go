package listappend

import (
	"cmp"
	"slices"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// kind is the reason for an edge. Kinds are bits, so that one value is a set of them.
type kind uint8

const (
	// ww: to appended after from.
	ww kind = 1 << iota
	// wr: to read an append of from.
	wr
	// rw: from did not see an append of to.
	rw
	// claim: from read all of a key and appended to it, so an append that it did
	// not see comes after its own.
	claim
	// rt: from finished before to began.
	rt
	// onward leaves a hub, and goes on with the edge that entered it.
	onward
	// assumed is a ww that the search of snapshot isolation is trying.
	assumed
)

// edge says that from must precede to. A node past the transactions is a hub,
// through which many precede many without an edge for each pair.
type edge struct {
	from, to int32
	// key, and read among its reads, are the evidence.
	key, read int32
	kind      kind
}

// inference builds the edges that the level cares about.
type inference struct {
	*checker
	nodes int32
	edges []edge
}

func (g *inference) add(e edge) {
	if e.from != e.to {
		g.edges = append(g.edges, e)
	}
}

func (g *inference) hub() int32 {
	g.nodes++
	return g.nodes - 1
}

// infer returns the dependencies, or a lost update, whose edges go neither way.
func (c *checker) infer() (*inference, *oracle.Finding) {
	size := 3 * len(c.txns)
	for _, k := range c.keys {
		size += len(k.appends) + 2*len(k.reads)
	}
	g := &inference{checker: c, nodes: int32(len(c.txns)), edges: make([]edge, 0, size)}
	var lost *oracle.Finding
	for i := range c.keys {
		g.addKey(int32(i))
		if c.level > consistency.ReadCommitted {
			lost = cmp.Or(lost, g.addMissedTail(int32(i)))
		}
	}
	if c.level == consistency.StrictSerializable {
		g.addRealTime()
	}
	return g, lost
}

func (k *key) writerAt(place int32) int32 { return k.appends[k.order[place]].txn }

func (g *inference) addKey(key int32) {
	k := g.keys[key]
	length, last := int32(len(k.order)), int32(-1)
	for place := range length {
		if place > 0 {
			g.add(edge{last, k.writerAt(place), key, 0, ww})
		}
		last = k.writerAt(place)
	}
	// What no read holds comes after all that some read does.
	for _, w := range k.appends {
		if w.place == unread && g.committed[w.txn] && w.txn != last && (len(k.tail) == 0 || k.tail[len(k.tail)-1] != w.txn) {
			if k.tail = append(k.tail, w.txn); last >= 0 {
				g.add(edge{last, w.txn, key, 0, ww})
			}
		}
	}
	for i, r := range k.reads {
		if r.others > 0 {
			g.add(edge{k.writerAt(r.others - 1), r.txn, key, int32(i), wr})
		}
		if r.others < length && g.level > consistency.ReadCommitted {
			g.add(edge{r.txn, k.writerAt(r.others), key, int32(i), rw})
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
	next := edge{key: key, kind: onward}
	if first >= 0 {
		next = edge{from: k.reads[first].txn, key: key, read: first, kind: claim}
	} else {
		next.from = g.hub()
	}
	for _, i := range readers {
		g.add(edge{k.reads[i].txn, next.from, key, i, rw})
	}
	for _, next.to = range k.tail {
		g.add(next)
	}
	return nil
}

func (c *checker) lostUpdate(k *key, a, b read) *oracle.Finding {
	missed := func(r read, other int32) oracle.Step {
		return history.Order(c.txns[r.txn], c.txns[other], "rw", "#%d read key %s as %s, without the append of #%d, and then appended to it.",
			c.at(r.txn), k, history.Showing(r.value), c.at(other))
	}
	return c.violation(GSingle, []int32{a.txn, b.txn}, missed(a, b.txn), missed(b, a.txn),
		history.Say("Whichever appended second had missed the append of the first."))
}

// addRealTime makes a hub of each moment at which something began after
// something else had finished.
func (g *inference) addRealTime() {
	var finished []int32
	for i, op := range g.txns {
		if op.Type == oracle.Ok {
			finished = append(finished, int32(i))
		}
	}
	slices.SortFunc(finished, func(a, b int32) int { return cmp.Compare(g.txns[a].Return, g.txns[b].Return) })
	now := int32(-1)
	for i, op := range g.txns {
		for before := now; len(finished) > 0 && g.txns[finished[0]].Return < op.Invoke; finished = finished[1:] {
			if now == before {
				if now = g.hub(); before >= 0 {
					g.add(edge{from: before, to: now, kind: onward})
				}
			}
			g.add(edge{from: finished[0], to: now, kind: rt})
		}
		if now >= 0 && g.committed[i] {
			g.add(edge{from: now, to: int32(i), kind: onward})
		}
	}
}
