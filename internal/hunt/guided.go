package hunt

import (
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/fault"
	"github.com/thesis/thesis/pkg/schema"
)

// guided goes through the kinds, their parameters and their pairs in turn, and builds on the worlds that showed
// something new.
type guided struct {
	Space
	decks map[string][]int
	seen  map[string]bool
	// parents holds each world that showed something new, once for each new thing, up to maxWeight,
	// and perhaps reachWeight times more.
	parents []schema.World
}

const maxWeight = 4

// reachWeight is added for a world that got to an assertion which the worlds before it did not. The system's
// authors marked that state as one that matters, so it counts for more than any number of new log lines.
const reachWeight = 3 * maxWeight

// whole is all the slots that faults may take.
var whole = span{1, slots - 1}

// layouts lists the ways to fill a load with scenes.
// Where per_world is small, the first scene of each is all that fits. One may narrow rest, which single faults then fill.
func (g *guided) layouts(d dealer, rest *span) []func() {
	last, elects := span{18, 19}, g.seen[newLeader]
	twice := []func(){
		func() { d.nest(span{1, 9}); d.strike(span{10, 16}); d.restart(last) },
		func() { d.nest(span{1, 9}); d.chain(span{13, 19}, elects); d.singles(span{9, 12}, 1) },
		func() { d.chain(span{13, 19}, elects); d.strike(span{1, 7}); d.singles(span{7, 12}, 2) },
		func() { d.strain(span{10, 16}); d.nest(span{1, 9}); d.restart(last) },
		func() { d.strike(span{10, 16}); d.strain(span{1, 7}); d.restart(last) },
		func() { g.mutate(d) },
	}
	if len(d.kinds(destroys)) > 0 {
		twice = append(twice, func() { d.replace(span{2, 4}); d.strike(span{10, 16}); rest.from = 10 })
	}
	return append(slices.Concat(twice, twice), func() { d.roll(whole) })
}

func (g *guided) World(n int) (schema.World, error) {
	s, err := g.draft(n)
	if err != nil {
		return s.World, err
	}
	d, rest := dealer{s, g.decks}, whole
	deal(d, "layout", g.layouts(d, &rest))()
	d.singles(rest, g.Bounds.PerWorld)
	return s.done()
}

// mutate keeps the start of a world, which reached a new state, and goes on from there in another way.
func (g *guided) mutate(d dealer) {
	if len(g.parents) == 0 {
		return
	}
	faults := slices.DeleteFunc(slices.Clone(pick(d.rng, g.parents).Faults), fault.Waits)
	kept := faults[:1+d.rng.IntN(min(len(faults), max(g.Bounds.PerWorld/2, 1)))]
	for _, f := range kept {
		d.place(f)
	}
	d.singles(span{max(int(kept[len(kept)-1].Start/d.slot()), whole.from), whole.to}, g.Bounds.PerWorld)
}

func (*guided) Adaptive() bool { return true }

func (g *guided) Learn(w schema.World, features []string) {
	novel, bonus := 0, 0
	// All that the first of its worlds reaches is new, whatever its faults were.
	first := len(g.seen) == 0
	for _, feature := range features {
		if !g.seen[feature] {
			g.seen[feature] = true
			if novel++; !first && strings.HasPrefix(feature, reached) {
				bonus = reachWeight
			}
		}
	}
	g.parents = append(g.parents, slices.Repeat([]schema.World{w}, min(novel, maxWeight)+bonus)...)
}
