package embedded

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/test/gauge/sample"
)

// beats lists, as they arrived, the beats that one gauge sent another within a span.
func (r readings) beats(what, from, to string, within span) []sample.Sample {
	return slices.DeleteFunc(r.of(to, what, always),
		func(s sample.Sample) bool { return s.Peer != from || !within.has(s.Sent) })
}

// extraDelay is how much longer the median beat from a took to b than to c. A busy host delays both.
func (r readings) extraDelay(what string, within span) time.Duration {
	median := func(to string) int64 {
		var delays []int64
		for _, s := range r.beats(what, "a", to, within) {
			delays = append(delays, s.At-s.Sent)
		}
		require.NotEmpty(r.t, delays)
		slices.Sort(delays)
		return delays[len(delays)/2]
	}
	return time.Duration(median("b") - median("c"))
}

// bitRate is what a's stream carried to a gauge within a span.
func (r readings) bitRate(to string, within span) float64 {
	carried := slices.DeleteFunc(r.beats(sample.TCP, "a", to, within),
		func(s sample.Sample) bool { return !within.has(s.At) })
	return float64(len(carried)*sample.StreamBeat*8) / time.Duration(within.to-within.from).Seconds()
}

// symptoms names what one gauge saw to be wrong with another's beats. A busy host causes none of them.
func (r readings) symptoms(from, to string, within span) (seen []string) {
	r.t.Helper()
	// What a gauge saw last may not have reached its log before the teardown.
	last := r.beats(sample.UDP, from, to, always)
	require.NotEmpty(r.t, last)
	sent := r.of(from, sample.Beat, span{within.from, min(within.to, last[len(last)-1].Sent)})
	require.GreaterOrEqual(r.t, len(sent), 4, "%s sent too few beats to judge", from)

	copies, overtaken, highest := map[int64]int{}, 0, int64(0)
	for _, s := range r.beats(sample.UDP, from, to, span{within.from, always.to}) {
		if copies[s.N]++; copies[s.N] == 1 && s.N < highest {
			overtaken++
		}
		highest = max(highest, s.N)
	}
	lost, repeated := 0, 0
	for _, s := range sent {
		if copies[s.N] == 0 {
			lost++
		}
		repeated += max(0, copies[s.N]-1)
	}
	// A switch that runs late meets a window's last beats after its heal, so the first ones decide.
	cut := !slices.ContainsFunc(sent[:len(sent)/3], func(s sample.Sample) bool { return copies[s.N] > 0 })
	for name, present := range map[string]bool{
		"cut":       cut,
		"lossy":     !cut && lost > len(sent)/10,
		"repeated":  repeated > len(sent)/10,
		"overtaken": overtaken > len(sent)/10,
		"reset": slices.ContainsFunc(r.of(to, sample.Reset, within),
			func(s sample.Sample) bool { return s.Peer == from }),
	} {
		if present {
			seen = append(seen, name)
		}
	}
	slices.Sort(seen)
	return seen
}

// ailing lists the symptoms of each link that has any.
func (r readings) ailing(within span) map[string][]string {
	r.t.Helper()
	links := map[string][]string{}
	for _, from := range "abcd" {
		for _, to := range strings.ReplaceAll("abcd", string(from), "") {
			if seen := r.symptoms(string(from), string(to), within); seen != nil {
				links[string(from)+"->"+string(to)] = seen
			}
		}
	}
	return links
}

// Each fault has a link of its own, and the other links are its control.
var netFaults = []string{
	"net.latency(a->b, delay=400ms, jitter=20ms)@500ms..2500ms",
	"net.loss(b->a, rate=50%, protocol=udp)@500ms..2500ms",
	"net.duplicate(a->c, rate=50%)@500ms..2500ms",
	"net.reorder(c->a, rate=50%, by=200ms, protocol=udp)@500ms..2500ms",
	"net.bandwidth(a->d, queue=2s, rate=256kbit, protocol=tcp)@500ms..2500ms",
	"net.reset(b->c, every=300ms)@500ms..2500ms",
	"net.partition(c->d)@500ms..2500ms",
}

func TestNetFaultsAreSeenFromInside(t *testing.T) { withGauges(t, seeNetFaults) }

func seeNetFaults(t *testing.T, g gauged) {
	r := g.measure(0, "duration: 4s", netFaults...)
	within := span{r.during("net.reset").from, r.during("net.bandwidth").to}
	t.Log("the switch:", r.result.Fabric)
	assert.Equal(t, map[string][]string{
		"b->a": {"lossy"}, "a->c": {"repeated"}, "c->a": {"overtaken"}, "b->c": {"reset"}, "c->d": {"cut"},
	}, r.ailing(within))
	assert.Greater(t, r.extraDelay(sample.UDP, within), 250*time.Millisecond)
	assert.Greater(t, r.extraDelay(sample.TCP, within), 250*time.Millisecond)
	assert.Positive(t, r.bitRate("d", within))
	assert.LessOrEqual(t, r.bitRate("d", within), 256_000.0)
	assert.Greater(t, r.bitRate("c", within), 256_000.0)

	for link, seen := range r.ailing(r.healed()) {
		assert.Equal(t, "b->c [reset]", fmt.Sprint(link, " ", seen),
			"only the last reset may be noticed after the heal")
	}
	assert.Less(t, r.extraDelay(sample.UDP, r.healed()), 250*time.Millisecond)

	for kind, figure := range map[string]string{
		"net.latency": "frames_held", "net.loss": "frames_dropped", "net.duplicate": "frames_repeated",
		"net.reorder":   "frames_held",
		"net.bandwidth": "frames_held", "net.reset": "connections_reset", "net.partition": "frames_dropped",
	} {
		assert.Positive(t, r.fault(kind).Proof[figure], kind)
	}
	assert.Subset(t, slices.Collect(maps.Keys(r.result.Fabric)),
		[]string{"lost", "late_mean_ns", "late_over_1ms", "late_over_10ms"})
	assert.Positive(t, r.result.Fabric["late_max_ns"])
}

func TestNetFaultsThatDoNothingProveNothing(t *testing.T) {
	withGauges(t, func(t *testing.T, g gauged) {
		r := g.inert().measure(2, "duration: 2500ms, timeouts: {window: 200ms}", netFaults...)
		assert.ElementsMatch(t, []string{"net.latency", "net.loss", "net.duplicate", "net.reorder", "net.bandwidth",
			"net.reset", "net.partition"}, r.unproven())
		within := r.during("net.bandwidth")
		assert.Empty(t, r.ailing(within))
		assert.Less(t, r.extraDelay(sample.UDP, within), 250*time.Millisecond)
		assert.Greater(t, r.bitRate("d", within), 256_000.0)
	})
}

func TestPartitionShapesAreSeenFromInside(t *testing.T) {
	withGauges(t, func(t *testing.T, g gauged) {
		g.Write("compose.yaml",
			strings.ReplaceAll(g.Read("compose.yaml"), "-store=store", "-store=store, -stream=false"))
		r := g.measure(0, "duration: 5s",
			"net.partition(gauges, shape=halves)@200ms..1s",
			"net.partition(gauges, shape=bridge)@1s..1800ms",
			"net.partition(gauges, shape=ring)@1800ms..2600ms",
			// The inner cut shares the link a->b with the outer, which must outlast it.
			"net.partition(a, direction=out)@2600ms..4200ms",
			"net.partition(b)@2600ms..3400ms",
		)
		cut := func(within span) (links []string) {
			for link, seen := range r.ailing(within) {
				if slices.Contains(seen, "cut") {
					links = append(links, link)
				}
			}
			return links
		}
		for shape, pairs := range map[string][][2]int64{
			"halves": {{1, 3}, {1, 4}, {2, 3}, {2, 4}},
			"bridge": {{1, 4}, {2, 4}},
			"ring":   {{1, 3}, {2, 4}},
		} {
			text, at := "net.partition(gauges, shape="+shape, map[int64]string{}
			for _, name := range []string{"a", "b", "c", "d"} {
				at[r.fault(text).Proof["place_of_"+name]] = name
			}
			var want []string
			for _, pair := range pairs {
				want = append(want, at[pair[0]]+"->"+at[pair[1]], at[pair[1]]+"->"+at[pair[0]])
			}
			assert.ElementsMatch(t, want, cut(r.during(text)), shape)
		}
		outer := r.during("net.partition(a,")
		assert.ElementsMatch(t, []string{"a->b", "a->c", "a->d", "b->a", "b->c", "b->d", "c->b", "d->b"},
			cut(span{outer.from, r.during("net.partition(b)").to}))
		assert.ElementsMatch(t, []string{"a->b", "a->c", "a->d"}, cut(span{r.fault("net.partition(b)").End, outer.to}))
	})
}
