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
type pair struct{ quiet, blow string }

func pairsOf(kinds []string) (pairs []pair) {
	takesAway := func(name string) bool {
		kind, _ := fault.Lookup(name)
		return kind.Spares == nil && (kind.OnLinks || kind.Holds == fault.HoldsProcess)
	}
	for _, quiet := range kinds {
		for _, blow := range kinds {
			if !takesAway(quiet) && takesAway(blow) {
				pairs = append(pairs, pair{quiet, blow})
			}
		}
	}
	return pairs
}

// meet gives each half of a load a pair. None comes again until all were tried.
func (g *guided) meet(s *sketch) {
	const half = (slots - 2) / 2
	for first := 1; first < slots-1 && len(s.Faults)+2 <= g.Bounds.PerWorld; first += half {
		if len(g.unmet) == 0 {
			g.unmet = pairsOf(g.Kinds)
		}
		for placed := false; !placed && len(g.unmet) > 0; {
			i := s.rng.IntN(len(g.unmet))
			placed = s.nest(g.unmet[i], time.Duration(first)*s.slot(), time.Duration(first+half-1)*s.slot())
			g.unmet = slices.Delete(g.unmet, i, i+1)
		}
	}
}

// nest puts both faults of a pair, or neither, on the leader or else on one node.
func (s *sketch) nest(p pair, start, end time.Duration) bool {
	before := s.Faults
	for _, target := range []string{string(spec.Leader), pick(s.rng, s.NodeNames())} {
		// Some parameters suit only other targets, so they are drawn again.
		for range 8 {
			quiet, blow := s.draw(p.quiet, start, end), s.draw(p.blow, start+2*s.slot(), end-s.slot())
			if quiet.Target, blow.Target = target, target; s.place(quiet) && s.place(blow) {
				return true
			}
			s.Faults = before
		}
	}
	return false
}
