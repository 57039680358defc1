package hunt

import (
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/pkg/schema"
)

// guided turns only some kinds on in each world, so that those meet each other
// often, goes through the pairs that chance would miss, and builds on the
// worlds that showed something new.
type guided struct {
	Space
	seen map[string]bool
	// parents holds each world that showed something new, once for each new thing, up to maxWeight.
	parents []schema.World
	// stirred counts, for each kind, its faults and those that moved a role or restarted a service.
	stirred map[string]schema.Rate
	// unmet holds the pairs that this round has yet to try.
	unmet []pair
}

const maxWeight = 4

func (g *guided) World(n int) (schema.World, error) {
	s, err := g.sketch(n)
	if err != nil {
		return s.World, err
	}
	switch way := s.rng.IntN(3); {
	case way == 0 && len(g.parents) > 0:
		g.mutate(s, pick(s.rng, g.parents))
	case way == 1:
		g.meet(s)
		fallthrough
	default:
		s.fill(g.swarm(s.rng), g.Bounds.PerWorld)
	}
	return s.done()
}

// swarm draws a few kinds: likelier those that are untried, or that stir the system.
func (g *guided) swarm(rng *prng.Stream) (on []string) {
	const tickets = 8
	var lottery []string
	for _, kind := range g.Kinds {
		r := g.stirred[kind]
		lottery = append(lottery, slices.Repeat([]string{kind}, 1+tickets*(r.Reproduced+1)/(r.Trials+2))...)
	}
	for range 2 + rng.IntN(3) {
		on = append(on, pick(rng, lottery))
	}
	return on
}

// mutate keeps the start of a world, which reached a new state, and goes on from there in another way.
func (g *guided) mutate(s *sketch, parent schema.World) {
	kept := parent.Faults[:1+s.rng.IntN(min(len(parent.Faults), max(g.Bounds.PerWorld/2, 1)))]
	for _, f := range kept {
		s.place(f)
	}
	kinds := g.swarm(s.rng)
	for len(s.Faults) < g.Bounds.PerWorld && s.add(kinds, kept[len(kept)-1].Start) {
	}
}

func (g *guided) Learn(w schema.World, features []string) {
	novel := 0
	for _, feature := range features {
		if kind, ok := strings.CutPrefix(feature, stirredBy); ok {
			g.stirred[kind] = g.stirred[kind].Plus(schema.Rate{Reproduced: 1})
		}
		if !g.seen[feature] {
			g.seen[feature] = true
			novel++
		}
	}
	for _, f := range w.Faults {
		g.stirred[f.Kind] = g.stirred[f.Kind].Plus(schema.Rate{Trials: 1})
	}
	g.parents = append(g.parents, slices.Repeat([]schema.World{w}, min(novel, maxWeight))...)
}
