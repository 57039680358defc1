package hunt

import (
	"slices"
	"time"

	"github.com/thesis/thesis/internal/fault"
	"github.com/thesis/thesis/internal/fault/spec"
)

// pair is a kind under which a node goes on serving, and one that takes the node
// away meanwhile. The first shows nothing by itself, so no feedback leads to it,
// and chance seldom puts both on one node at one time.
type pair struct{ quiet, harsh string }

func pairsOf(kinds []string) (pairs []pair) {
	takesAway := func(name string) bool {
		kind, _ := fault.Lookup(name)
		return kind.Spares == nil && (kind.OnLinks || kind.Holds == fault.HoldsProcess)
	}
	for _, quiet := range kinds {
		for _, harsh := range kinds {
			if !takesAway(quiet) && takesAway(harsh) {
				pairs = append(pairs, pair{quiet, harsh})
			}
		}
	}
	return pairs
}

// addPairs gives each half of a load a pair. None comes again until all were tried.
func (g *guided) addPairs(s *draft) {
	const half = (slots - 2) / 2
	for first := 1; first < slots-1 && len(s.Faults)+2 <= g.Bounds.PerWorld; first += half {
		if len(g.untried) == 0 {
			g.untried = pairsOf(g.Kinds)
		}
		for placed := false; !placed && len(g.untried) > 0; {
			i := s.rng.IntN(len(g.untried))
			placed = s.nest(g.untried[i], time.Duration(first)*s.slot(), time.Duration(first+half-1)*s.slot())
			g.untried = slices.Delete(g.untried, i, i+1)
		}
	}
}

// nest puts both faults of a pair, or neither, on the leader or else on one node.
func (s *draft) nest(p pair, start, end time.Duration) bool {
	before := s.Faults
	for _, target := range []string{string(spec.Leader), pick(s.rng, s.NodeNames())} {
		// Some parameters suit only other targets, so they are drawn again.
		for range 8 {
			quiet, harsh := s.draw(p.quiet, start, end), s.draw(p.harsh, start+2*s.slot(), end-s.slot())
			if quiet.Target, harsh.Target = target, target; s.place(quiet) && s.place(harsh) {
				return true
			}
			s.Faults = before
		}
	}
	return false
}
