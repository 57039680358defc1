package hunt

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/fault"
	"github.com/thesis/thesis/pkg/schema"
)

// shape is a way into a sort of bug: one fault, or two that stand in some relation.
type shape struct {
	first, second func(schema.Fault) bool
	related       func(a, b schema.Fault) bool
}

func spelt(prefixes ...string) func(schema.Fault) bool {
	return func(f schema.Fault) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(f.String(), prefix) })
	}
}

func with(kind, name, value string) func(schema.Fault) bool {
	return func(f schema.Fault) bool { return strings.HasPrefix(f.Kind, kind) && f.Param(name) == value }
}

func (s shape) in(w schema.World) bool {
	return slices.ContainsFunc(w.Faults, func(a schema.Fault) bool {
		return s.first(a) && (s.second == nil || slices.ContainsFunc(w.Faults, func(b schema.Fault) bool {
			return s.second(b) && s.related(a, b)
		}))
	})
}

func waysIn() map[string]shape {
	inside := func(a, b schema.Fault) bool { return a.Start < b.Start && b.End < a.End }
	after := func(a, b schema.Fault) bool { return a.End < b.Start }
	cutOff := spelt("net.partition(role:leader)")
	restartOfAll := spelt("proc.kill(all", "proc.restart(all", "disk.power(all")
	return map[string]shape{
		"the leader cut off":     {first: cutOff},
		"power lost everywhere":  {first: spelt("disk.power(all", "disk.power(majority")},
		"a torn write":           {first: with("disk.power", "torn", "true")},
		"ext4's rules":           {first: with("disk.power", "fs", "ext4")},
		"one port of the leader": {first: spelt("net.partition(role:leader, port=2)")},
		"replies lost":           {first: spelt("net.partition(role:leader->clients")},
		"frequent resets": {first: func(f schema.Fault) bool {
			return with("net.reset", "every", "20ms")(f) && f.Target == leader
		}},
		"a leader cut off while its clock is behind": {
			spelt("clock.jump(role:leader, by=-1", "clock.drift(role:leader, rate=0.1"), cutOff, inside,
		},
		"a failed write, then a restart":     {with("disk.error", "on", ""), restartOfAll, after},
		"a change of leader, then a restart": {cutOff, restartOfAll, after},
		"a new leader ended at once": {first: func(f schema.Fault) bool {
			return f.Param("when") == "leader-change" && ends(kindOf(f))
		}},
		"a node ended as it starts": {first: with("", "when", "restart")},
	}
}

// scripts/calibrate/hunt.sh measures how soon the bugs themselves are found.
func TestADefaultSearchTriesEachWayInForNineSeedsOfTen(t *testing.T) {
	const seeds = 20
	s, ways := space(t, ""), waysIn()
	s, _ = learned(t, s)
	tries := map[string][]int{}
	for seed := range int64(seeds) {
		s.Seed = seed
		g := Strategies["guided"](s)
		w, err := g.World(1)
		require.NoError(t, err)
		g.Learn(w, []string{newLeader})
		worlds := generate(t, g, s.Bounds.Worlds-1)
		for name, way := range ways {
			tries[name] = append(tries[name], len(slices.DeleteFunc(slices.Clone(worlds), func(w schema.World) bool {
				return !way.in(w)
			})))
		}
	}
	for name, counts := range tries {
		slices.Sort(counts)
		t.Logf("%s: in %v worlds", name, counts)
		assert.Positive(t, counts[seeds/10], name)
	}
}

func TestAFaultWaitsOnlyForAnEventThatIsSureToCome(t *testing.T) {
	events := func(s Space, shown string) map[string]bool {
		g, found := Strategies["guided"](s), map[string]bool{}
		for n := range 40 {
			w, err := g.World(n + 1)
			require.NoError(t, err)
			g.Learn(w, []string{shown})
			at := slices.IndexFunc(w.Faults, fault.Waits)
			if at < 0 {
				continue
			}
			waiting, timed := w.Faults[at], slices.Delete(slices.Clone(w.Faults), at, at+1)
			cause, event := timed[len(timed)-1], waiting.Param("when")
			found[event] = true
			assert.LessOrEqual(t, waiting.Start, cause.End, "%v", w.Faults)
			if event == "leader-change" {
				assert.True(t, cause.Target == leader && stops(kindOf(cause)) && waiting.Start == cause.Start, "%v", w.Faults)
			}
		}
		return found
	}
	s := space(t, "")
	assert.Equal(t, map[string]bool{"leader-change": true, "heal": true, "restart": true}, events(s, newLeader))
	assert.NotContains(t, events(s, "no election"), "leader-change")
	assert.NotContains(t, events(space(t, "at_once: 1"), newLeader), "leader-change")
	s.Outages = []string{leader}
	assert.NotContains(t, events(s, newLeader), "leader-change")
}

func TestGuidedRollsAnUpgradeOverEachNodeOnceAndRunsActions(t *testing.T) {
	s := spaceWith(t, "actions: {compact: {run: [compact]}}", []string{"next"})
	worlds, rolled := generate(t, Strategies["guided"](s), 30), 0
	for _, w := range worlds {
		var upgraded []string
		for _, f := range w.Faults {
			if f.Kind == "proc.upgrade" {
				upgraded = append(upgraded, f.Services...)
			}
		}
		slices.Sort(upgraded)
		assert.Len(t, slices.Compact(slices.Clone(upgraded)), len(upgraded), "%v", w.Faults)
		one := []schema.World{w}
		if hasFault(one, "upgrade(a,") && hasFault(one, "upgrade(b,") && hasFault(one, "upgrade(c,") {
			rolled++
		}
	}
	assert.GreaterOrEqual(t, rolled, 2)
	assert.True(t, hasFault(worlds, "admin.run(role:leader, action=compact)"))
}

func TestGuidedLetsAWipedNodeRejoinInPeace(t *testing.T) {
	s := space(t, "kinds: [net, proc, clock, disk, disk.wipe]")
	inPeace := func(w schema.World) bool {
		at := slices.IndexFunc(w.Faults, spelt("disk.wipe"))
		return at >= 0 && w.Faults[at].End < w.Duration/2 && !slices.ContainsFunc(w.Faults, func(f schema.Fault) bool {
			return f.Kind != "disk.wipe" && f.Start < w.Faults[at].End+w.Duration/4
		})
	}
	for seed := range int64(10) {
		s.Seed = seed
		worlds := generate(t, Strategies["guided"](s), s.Bounds.Worlds)
		assert.GreaterOrEqual(t, len(slices.DeleteFunc(worlds, func(w schema.World) bool { return !inPeace(w) })), 4, seed)
	}
}
