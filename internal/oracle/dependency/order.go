package dependency

import (
	"slices"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// Sessions numbers the session of each transaction, if an order needs that. A session is what one process
// ran, up to an unknown outcome: that transaction may still be running, and the client begins anew.
func Sessions(order consistency.Order, txns []*history.Op) []int32 {
	if order != consistency.Session {
		return nil
	}
	sessions, open := make([]int32, len(txns)), map[int64]int32{}
	for i, op := range txns {
		if _, begun := open[op.Process]; !begun {
			open[op.Process] = int32(i)
		}
		if sessions[i] = open[op.Process]; op.Type == oracle.Info {
			delete(open, op.Process)
		}
	}
	return sessions
}

// AddOrder adds the edges of the rules' Order, among the transactions that committed.
func (g *Graph) AddOrder(txns []*history.Op, committed []bool, sessions []int32) {
	switch {
	case g.Rules.Order == consistency.Session:
		g.addSessions(committed, sessions)
	case g.Rules.Order == consistency.RealTime && !history.Uninvoked(txns):
		g.addRealTime(txns, committed, 0, Later)
	}
}

func (g *Graph) addSessions(committed []bool, sessions []int32) {
	last := map[int32]int32{}
	for i, session := range sessions {
		if !committed[i] {
			continue
		}
		if before, begun := last[session]; begun {
			g.Add(Edge{From: before, To: int32(i), Kind: Process})
		}
		last[session] = int32(i)
	}
}

// AddCommitOrder has each of some transactions commit after all that had finished more than slack records
// before it began. No level asks for this, but it can guide a search.
func (g *Graph) AddCommitOrder(txns []*history.Op, which []bool, slack int64) {
	g.addRealTime(txns, which, slack, Onward)
}

// addRealTime makes a hub of each moment at which something began after something else had finished.
func (g *Graph) addRealTime(txns []*history.Op, which []bool, slack int64, fromHub Kind) {
	finished := Completions(txns)
	slices.Sort(finished)
	now := int32(-1)
	for i, op := range txns {
		for before := now; len(finished) > 0 && finished[0] < At(op.Invoke-slack, 0); finished = finished[1:] {
			if now == before {
				if now = g.Hub(); before >= 0 {
					g.Add(Edge{From: before, To: now, Kind: Later})
				}
			}
			g.Add(Edge{From: finished[0].Node(), To: now, Kind: RT})
		}
		if now >= 0 && which[i] {
			g.Add(Edge{From: now, To: int32(i), Kind: fromHub})
		}
	}
}

// Timed is a node and a position or a rank, which sorts by that as fast as an integer does.
type Timed int64

// At times a node.
func At(position int64, node int32) Timed { return Timed(position<<32 | int64(node)) }

// Node returns the node.
func (t Timed) Node() int32 { return int32(t) }

// Completions times each transaction that succeeded by when it finished. They are not sorted.
func Completions(txns []*history.Op) []Timed {
	finished := make([]Timed, 0, len(txns))
	for i, op := range txns {
		if op.Type == oracle.Ok {
			finished = append(finished, At(op.Return, int32(i)))
		}
	}
	return finished
}

// ExplainOrder puts a Process or an RT edge in a sentence.
func ExplainOrder(kind Kind, from, to *history.Op) oracle.Step {
	if kind == Process {
		return history.Order(from, to, "process", "One process ran #%d and then #%d.", from.Invoke, to.Invoke)
	}
	return history.Order(from, to, "rt", "#%d finished before #%d began.", from.Invoke, to.Invoke)
}
