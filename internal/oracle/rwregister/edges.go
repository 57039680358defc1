package rwregister

import (
	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/oracle/dependency"
)

// run is versions that follow each other directly. No other version can come among them.
type run struct {
	key         int32
	first, last int32
	// hub follows every read of the last, and is none if there is no such read.
	hub int32
	// lastBegun and lastEnded are the latest invoke among its last writer and those readers,
	// and the latest completion among those readers.
	lastBegun, lastEnded int64
	// due is the position by which the first was known to have been written.
	due int64
}

// inference holds the edges that are certain, and the runs, whose order is not.
// An edge's Read is among the reads or, for a Claim or an Assumed, is the version that its From wrote.
type inference struct {
	*checker
	dependency.Graph
	// runs are grouped by key. They leave out each key's first, which begins with its initial version.
	runs []run
}

func (c *checker) infer(rules consistency.Rules) *inference {
	g := &inference{checker: c, Graph: dependency.Graph{
		Rules: rules, Nodes: int32(len(c.txns)),
		Edges: make([]dependency.Edge, 0, 3*len(c.txns)+2*len(c.reads)+2*len(c.versions)),
	}}
	for i, r := range c.reads {
		if r.version == none || c.versions[r.version].writer == none {
			continue
		}
		kind := dependency.WR
		if r.replacement != none {
			kind = dependency.WW
		}
		g.link(kind, c.versions[r.version].writer, r.txn, int32(i))
	}
	if rules.Isolation >= consistency.Snapshot {
		g.addMisses()
	}
	g.AddOrder(c.txns, c.committed, c.sessions)
	return g
}

func (g *inference) link(kind dependency.Kind, from, to, evidence int32) {
	g.Add(dependency.Edge{From: from, To: to, Read: evidence, Kind: kind})
}

// addMisses makes the runs, and puts each read before the writes that are known to follow what it saw.
func (g *inference) addMisses() {
	// runOf is set for the first and the last version of each run.
	runs, runOf := make([]run, 0, len(g.versions)), make([]int32, len(g.versions))
	for i, v := range g.versions {
		if first := int32(i); !g.linked(first) && (v.writer == none || g.committed[v.writer]) {
			r := run{key: v.key, first: first, last: first, hub: none}
			for g.versions[r.last].next != none {
				r.last = g.versions[r.last].next
			}
			if writer := g.versions[r.last].writer; writer != none {
				r.lastBegun = g.txns[writer].Invoke
			}
			if v.writer != none {
				r.due = g.txns[v.writer].Deadline()
			}
			runOf[r.first], runOf[r.last], runs = int32(len(runs)), int32(len(runs)), append(runs, r)
		}
	}
	for i, r := range g.reads {
		if r.version == none {
			continue
		}
		reader := g.txns[r.txn]
		if begun := &runs[runOf[r.version]]; begun.first == r.version {
			begun.due = min(begun.due, reader.Return)
		}
		if next := g.versions[r.version].next; next == none {
			ended := &runs[runOf[r.version]]
			if ended.hub == none {
				ended.hub = g.Hub()
			}
			ended.lastBegun, ended.lastEnded = max(ended.lastBegun, reader.Invoke), max(ended.lastEnded, reader.Return)
			g.link(dependency.RW, r.txn, ended.hub, int32(i))
		} else if r.replacement == none {
			g.link(dependency.RW, r.txn, g.versions[next].writer, int32(i))
		}
	}
	var initial run
	g.runs = runs[:0]
	for _, r := range runs {
		if g.versions[r.first].writer == none {
			initial = r
			continue
		}
		for _, e := range g.between(initial, r, dependency.Claim) {
			if e.From != none {
				g.Add(e)
			}
		}
		g.runs = append(g.runs, r)
	}
}

// between gives the edges that put one run before another. One that is from none is no edge.
func (g *inference) between(a, b run, kind dependency.Kind) [2]dependency.Edge {
	to := g.versions[b.first].writer
	return [2]dependency.Edge{
		{From: g.versions[a.last].writer, To: to, Read: a.last, Kind: kind},
		{From: a.hub, To: to, Kind: dependency.Onward},
	}
}
