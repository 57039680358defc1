package rwregister

import (
	"cmp"
	"slices"

	"github.com/thesis/thesis/internal/oracle/dependency"
)

// A dead end takes back only the latest guess that had a part in it, and what was forced by that guess.
// This is Ginsberg's dynamic backtracking, which leaves the work on other parts of a history standing.

// choice is an order of two runs, whose edges are in the sequence.
type choice struct {
	pair
	// number is higher for a later choice.
	number int
	arcs   []int32
	// reason rules out the other order. It is nil if this one is a guess.
	reason *refutation
	// forced lists the choices whose reasons rest on this guess.
	forced []*choice
}

// refutation shows that an order of two runs cannot be, given some guesses.
type refutation struct {
	of pair
	// cycle is what the order closes, with the edges of the choices in uses. If it is nil,
	// the order leaves another pair none, and cases rule out each of those.
	cycle []dependency.Edge
	uses  []*choice
	cases []*refutation
	// guesses are sorted by number.
	guesses []*choice
}

// stepsToRetract is charged for a guess that is taken back. What it leaves behind takes memory.
const stepsToRetract = 500

// choose guesses an order, or takes the other if that closes a cycle. It returns a refutation
// that rests on no guess, and is of no order, if it has shown that some pair has none.
func (s *search) choose(p pair) *refutation {
	reason := s.try(&choice{pair: p})
	for reason != nil {
		other := s.try(&choice{pair: reason.of.reversed(), reason: reason})
		if other == nil {
			break
		}
		reason = &refutation{cases: []*refutation{reason, other}, guesses: s.union(reason.guesses, other.guesses)}
		if len(reason.guesses) == 0 {
			s.refuted[other.of] = true
			return reason
		}
		latest := reason.guesses[len(reason.guesses)-1]
		reason.of, reason.guesses = latest.pair, reason.guesses[:len(reason.guesses)-1]
		s.retract(latest)
	}
	return nil
}

// try adds the edges of a choice, or says why it cannot.
func (s *search) try(c *choice) *refutation {
	c.number = len(s.choices)
	for _, e := range s.edgesOf(c.pair) {
		if e.From == none {
			continue
		}
		from, to := s.ends(e)
		path, ok := s.makeRoom(from, to)
		if !ok {
			s.withdraw(c)
			return s.refuteBy(c.pair, e, path)
		}
		s.reviewMoved()
		c.arcs = append(c.arcs, s.sequence.link(from, to, int32(len(s.Edges))))
		s.Edges, s.choices = append(s.Edges, e), append(s.choices, c)
	}
	if c.reason != nil {
		for _, guess := range c.reason.guesses {
			guess.forced = append(guess.forced, c)
		}
	}
	return nil
}

// refuteBy rules out an order, one of whose edges would close a path.
func (s *search) refuteBy(p pair, closing dependency.Edge, path []int32) *refutation {
	r := &refutation{of: p, cycle: []dependency.Edge{closing}}
	for _, edge := range path {
		if edge != none {
			r.cycle = append(r.cycle, s.Edges[edge])
		}
		if edge < s.certain {
			continue
		}
		c := s.choices[edge-s.certain]
		if r.uses = append(r.uses, c); c.reason == nil {
			r.guesses = s.union(r.guesses, []*choice{c})
		} else {
			r.guesses = s.union(r.guesses, c.reason.guesses)
		}
	}
	return r
}

func (s *search) union(a, b []*choice) []*choice {
	all := slices.Concat(a, b)
	s.steps -= 10 * int64(len(all))
	slices.SortFunc(all, func(a, b *choice) int { return cmp.Compare(a.number, b.number) })
	return slices.Compact(all)
}

func (s *search) retract(guess *choice) {
	s.steps -= stepsToRetract
	for _, c := range append(guess.forced, guess) {
		s.withdraw(c)
	}
	guess.forced = nil
}

// withdraw takes a choice's edges out, if they are still in. The sequence agrees with the rest as it is.
func (s *search) withdraw(c *choice) {
	for _, a := range c.arcs {
		s.unlink(a)
		s.choices[s.arcs[a].edge-s.certain] = nil
	}
	c.arcs = nil
}
