package hunt

import (
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/fault"
	"github.com/thesis/thesis/internal/fault/spec"
	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/pkg/schema"
)

// A scene is a few faults that belong together. Each method here adds one to a span of the load, or adds nothing if
// the system or the search's bounds have no room for it.

// stops reports whether a kind keeps its target from running, and leaves it as it was.
func stops(k fault.Kind) bool {
	return k.Holds == fault.HoldsProcess && !k.Answers && !k.Destroys && !k.Rolls
}

// ends reports whether a kind has its target start anew.
func ends(k fault.Kind) bool { return stops(k) && !k.Freezes }

// takesAway reports whether a kind stops its target, or cuts it off.
func takesAway(k fault.Kind) bool { return stops(k) || k.OnLinks && k.Spares == nil }

// isQuiet reports whether a kind's target may go on serving, and can be taken away meanwhile.
func isQuiet(k fault.Kind) bool {
	return !takesAway(k) && !k.NeedsWork && (k.Holds != fault.HoldsProcess || k.Spares != nil)
}

func anyKind(fault.Kind) bool { return true }

// singles adds up to n faults of any kinds, on any targets, at any times.
func (d dealer) singles(in span, n int) {
	const shortest, tries = 2, 8
	for range min(n, d.Bounds.PerWorld-len(d.Faults)) {
		dealUntil(d, "single", d.kinds(anyKind), func(kind fault.Kind) bool {
			for range tries {
				length := min(shortest+d.rng.IntN(longestSlot-1), in.to-in.from)
				from := in.from + d.rng.IntN(in.to-in.from-length+1)
				// A window with no room would only use up the kind's decks.
				if at := (span{from, from + length}); d.hasRoom(kind, at) && d.vary(kind, d.anywhere(kind), at) {
					return true
				}
			}
			return false
		})
	}
}

// hasRoom reports whether a kind could fit beside the faults that are in effect in a span.
func (d dealer) hasRoom(kind fault.Kind, in span) bool {
	f := d.faultOf(kind, in)
	f.Services = []string{""}
	all := append(slices.Clone(d.Faults), f)
	slices.SortStableFunc(all, schema.CompareFaults)
	return fit(all, d.Bounds.AtOnce)
}

// strike takes the leader away, in each way in turn.
func (d dealer) strike(in span) {
	type way struct {
		kind      fault.Kind
		departure []schema.Param
		link      string
	}
	var ways []way
	for _, kind := range d.kinds(takesAway) {
		for _, departure := range append(d.departures(kind), nil) {
			ways = append(ways, way{kind, departure, ""})
		}
		if kind.OnLinks {
			ways = append(ways, way{kind, nil, toClients}, way{kind, nil, withClients})
		}
	}
	// A kind that is mild as a rule may not be at its extreme.
	for _, kind := range d.kinds(func(k fault.Kind) bool { return k.OnLinks && k.Spares != nil }) {
		for _, p := range slices.DeleteFunc(slices.Clone(kind.Params), d.isTypical) {
			for _, value := range []string{p.Draws[0], p.Draws[len(p.Draws)-1]} {
				extreme := []schema.Param{{Name: p.Name, Value: value}}
				if !kind.Spares(schema.Fault{Params: extreme}, d.Workload) {
					ways = append(ways, way{kind, extreme, ""})
				}
			}
		}
	}
	dealUntil(d, "strike", ways, func(w way) bool { return d.put(w.kind, d.chief()+w.link, in, w.departure...) })
}

// nest takes the leader away while it is under a quiet fault. That shows nothing by itself, so no feedback leads to
// it, and chance seldom puts both on one node at one time.
func (d dealer) nest(in span) {
	// The kinds of one family do much the same, so a large family gets no more turns than a small one.
	const mostTurns = 2
	var turns []string
	families := map[string][]fault.Kind{}
	for _, kind := range d.kinds(isQuiet) {
		family, _, _ := strings.Cut(kind.Name, ".")
		if families[family] = append(families[family], kind); len(families[family]) <= mostTurns {
			turns = append(turns, family)
		}
	}
	dealUntil(d, "nest", turns, func(family string) bool {
		before, quiet, target := d.Faults, deal(d, "nest "+family, families[family]), d.chief()
		if quiet.Mutes {
			target = pick(d.rng, d.NodeNames())
		}
		placed := d.put(quiet, target, in, d.extremes(quiet)...) &&
			dealUntil(d, "nest under "+family, d.kinds(takesAway), func(harsh fault.Kind) bool {
				return d.put(harsh, target, span{in.from + 2, in.to - 1})
			})
		if !placed {
			d.Faults = before
		}
		return placed
	})
}

// strain puts the leader under a fault that needs it at work, and so can have no other beside it. What that leaves
// on its disk may show only after a restart.
func (d dealer) strain(in span) {
	needsWork := func(k fault.Kind) bool { return k.NeedsWork }
	dealUntil(d, "strain", d.kinds(needsWork), func(kind fault.Kind) bool { return d.put(kind, d.chief(), in) })
}

func destroys(k fault.Kind) bool { return k.Destroys }

// replace has one node lose its data. It must be left in peace afterwards, since such bugs show as it rejoins.
func (d dealer) replace(in span) {
	dealUntil(d, "replace", d.kinds(destroys), func(kind fault.Kind) bool {
		return dealUntil(d, "replace whom", []string{follower, d.chief(), pick(d.rng, d.NodeNames())},
			func(target string) bool { return d.put(kind, target, in) })
	})
}

// restart has the nodes start from what the earlier faults have left on their disks.
func (d dealer) restart(in span) {
	if len(d.Faults) > 0 {
		dealUntil(d, "restart", d.kinds(ends), func(kind fault.Kind) bool {
			return d.put(kind, deal(d, "restart "+kind.Name, []string{"all", "all", "majority"}), in)
		})
	}
}

// chain takes the leader away, and then takes a node away on an event that this is sure to bring.
// The second fault has no fixed time, so no scene may follow.
func (d dealer) chain(in span, elects bool) {
	type link struct {
		event  spec.EventType
		cause  func(fault.Kind) bool
		target string
	}
	links := []link{
		{spec.LeaderChange, stops, leader}, {spec.LeaderChange, stops, leader},
		{spec.Heal, takesAway, leader}, {spec.Restart, ends, string(spec.OfEvent)},
	}
	const length = 2
	first := span{in.from, in.to - length}
	dealUntil(d, "chain", links, func(l link) bool {
		before, second, deck := d.Faults, span{first.to, in.to}, "chain "+string(l.event)
		if l.event == spec.LeaderChange {
			second = span{in.from, in.from + length}
		}
		placed := dealUntil(d, deck, d.kinds(l.cause), func(kind fault.Kind) bool { return d.put(kind, d.chief(), first) }) &&
			(l.event != spec.LeaderChange || elects && d.awaitsElection(d.Faults[len(d.Faults)-1])) &&
			dealUntil(d, deck+" then", d.kinds(takesAway), func(kind fault.Kind) bool {
				f := d.faultOf(kind, second)
				f.Target, f.Params = l.target, d.required(kind)
				return d.place(fault.WithWhen(f, spec.Event{Type: l.event}))
			})
		if !placed {
			d.Faults = before
		}
		return placed
	})
}

// awaitsElection reports whether the window of a fault that stops the leader is held until another node has taken
// a write, and leaves room for a second fault.
func (d dealer) awaitsElection(f schema.Fault) bool {
	// With half of its nodes down, a system owes no write. A shard does, even with one of its two down.
	return f.Target == leader && len(d.Nodes) > 2 && d.Require.WindowWrites > 0 &&
		d.Workload.Clients > 0 && d.Bounds.AtOnce > 1 && !d.isOutage(f, d.World)
}

// roll changes the nodes for good, one after another and in any order, as a rolling upgrade does.
func (d dealer) roll(in span) {
	kinds := d.kinds(func(k fault.Kind) bool { return k.Rolls })
	if len(kinds) == 0 {
		return
	}
	kind, nodes := deal(d, "roll", kinds), d.NodeNames()
	nodes = prng.Choose(d.rng, nodes, min(len(nodes), d.Bounds.PerWorld, in.to-in.from))
	to, step := d.required(kind), (in.to-in.from)/len(nodes)
	for i, node := range nodes {
		from := in.from + i*step
		d.put(kind, node, span{from, from + max(step/3, 1)}, to...)
	}
}
