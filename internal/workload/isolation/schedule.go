package isolation

import (
	"errors"
	"slices"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// Fact says that one moment is before another. A moment is a transaction's start or its commit, which
// differ only under snapshot isolation.
type Fact struct{ earlier, later int }

// Schedule gathers what must hold among the transactions of a witness, which it names by their indexes.
type Schedule struct {
	isolation consistency.Isolation
	moments   int
	facts     []Fact
	dilemmas  []dilemma
}

// dilemma is two sets of facts, of which one must hold.
type dilemma struct {
	sides [2][]Fact
	// failures counts the times that neither could, so that the search goes to the hard ones first.
	failures int
}

// NewSchedule begins with the order that the rules ask of some committed transactions.
// The others are searched for the unknown outcomes that end a process's session.
func NewSchedule(rules consistency.Rules, txns, others []oracle.Op) *Schedule {
	s := &Schedule{isolation: rules.Isolation, moments: len(txns)}
	if s.isolation == consistency.Snapshot {
		s.moments *= 2
		for i := range txns {
			s.Know(Fact{i, s.commit(i)})
		}
	}
	for i, a := range txns {
		ended := sessionEnd(a, others)
		for j, b := range txns {
			inSession := rules.Order == consistency.Session && a.Process == b.Process && a.Invoke < b.Invoke &&
				b.Invoke <= ended
			if a.Type == oracle.Ok && (inSession || rules.Order == consistency.RealTime && a.Return < b.Invoke) {
				s.Know(s.Before(i, j))
			}
		}
	}
	return s
}

// sessionEnd is the invoke of the first transaction of unknown outcome that a process ran from one on.
func sessionEnd(from oracle.Op, ops []oracle.Op) int64 {
	at, _ := workload.Find(ops, from.Invoke)
	for _, op := range ops[at:] {
		if op.Process == from.Process && op.Type == oracle.Info {
			return op.Invoke
		}
	}
	return 1<<63 - 1
}

func (s *Schedule) commit(txn int) int {
	if s.isolation == consistency.Snapshot {
		return s.moments/2 + txn
	}
	return txn
}

// Before is the fact that one transaction committed before another started.
func (s *Schedule) Before(a, b int) Fact { return Fact{s.commit(a), b} }

// Missed is the fact that one transaction started before another committed. It holds of a read that
// lacks the other's write, from snapshot isolation up.
func (s *Schedule) Missed(a, b int) Fact { return Fact{a, s.commit(b)} }

// Know adds facts.
func (s *Schedule) Know(facts ...Fact) { s.facts = append(s.facts, facts...) }

// Either adds two sets of facts, of which one must hold.
func (s *Schedule) Either(one, other []Fact) {
	s.dilemmas = append(s.dilemmas, dilemma{sides: [2][]Fact{one, other}})
}

// ErrPossible says that a witness shows nothing wrong.
var ErrPossible = errors.New("the runner finds no anomaly among its witness's transactions")

// maxWork bounds a search. A unit is about one word of memory read.
const maxWork = 1 << 30

// Refute returns nil if no order of the moments bears out all that must hold.
func (s *Schedule) Refute() error { return s.refuteWithin(maxWork) }

func (s *Schedule) refuteWithin(most int) error {
	known := newClosure(s.moments)
	if !known.learn(s.facts) {
		return nil
	}
	open := make([]*dilemma, len(s.dilemmas))
	for i := range open {
		open[i] = &s.dilemmas[i]
	}
	// Each attempt begins with the dilemmas that the last found hardest.
	for allowed := most >> 12; allowed < most; allowed = 2*allowed + 1 {
		slices.SortStableFunc(open, func(a, b *dilemma) int { return b.failures - a.failures })
		work := allowed
		if possible := known.clone().admits(open, &work); possible {
			return ErrPossible
		} else if work >= 0 {
			return nil
		}
	}
	return workload.ErrTooHard
}

// admits reports whether some side of each dilemma can be added. It is false if the work runs out.
func (c closure) admits(open []*dilemma, work *int) bool {
	for before := -1; before != len(open); {
		before = len(open)
		var still []*dilemma
		for _, d := range open {
			one, other := c.allows(d.sides[0]), c.allows(d.sides[1])
			*work -= 10 * (len(d.sides[0]) + len(d.sides[1]))
			switch {
			case c.implies(d.sides[0]) || c.implies(d.sides[1]):
			case one && other:
				still = append(still, d)
			case one && c.learn(d.sides[0]), other && c.learn(d.sides[1]):
				*work -= len(c.bits)
			default:
				d.failures++
				return false
			}
		}
		open = still
	}
	if len(open) == 0 {
		return true
	}
	for _, side := range open[0].sides {
		if *work -= 2 * len(c.bits); *work < 0 {
			return false
		}
		if next := c.clone(); next.learn(side) && next.admits(open[1:], work) {
			return true
		}
	}
	return false
}
