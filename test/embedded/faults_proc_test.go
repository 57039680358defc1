package embedded

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/test/gauge/sample"
	"github.com/thesis/thesis/test/harness"
)

// life lists the starts and signals that a gauge logged.
func (r readings) life(gauge string) (steps []string) {
	for _, s := range r.samples[gauge] {
		if slices.Contains([]string{sample.Started, sample.Terminated, sample.Continued}, s.What) {
			steps = append(steps, s.What)
		}
	}
	return steps
}

func TestProcFaultsAreSeenFromInside(t *testing.T) { withGauges(t, seeProcFaults) }

func seeProcFaults(t *testing.T, g gauged) {
	r := g.measure(0, "duration: 2500ms",
		"proc.kill(a)@500ms..2s", "proc.pause(b)@500ms..2s", "proc.restart(c)@500ms..2s", "proc.slow(d, speed=20%, period=200ms)@500ms..2s")

	assert.Equal(t, []string{sample.Started}, r.life("store"), "the control")
	assert.Equal(t, []string{sample.Started, sample.Started}, r.life("a"))
	assert.Equal(t, []string{sample.Started, sample.Continued}, r.life("b"))
	assert.Equal(t, []string{sample.Started, sample.Terminated, sample.Started}, r.life("c"))
	proof := r.fault("proc.restart").Proof
	assert.Positive(t, proof["traffic_at_c"])
	delete(proof, "traffic_at_c")
	assert.Equal(t, map[string]int64{"exits_reaped": 1, "killed_after_grace": 0}, proof)
	for gauge, kind := range map[string]string{"a": "proc.kill", "b": "proc.pause", "c": "proc.restart"} {
		assert.Empty(t, r.of(gauge, sample.Beat, r.during(kind)), kind)
		assert.NotEmpty(t, r.of(gauge, sample.Beat, r.healed()), kind)
	}

	slowed := r.during("proc.slow")
	stalls := slices.DeleteFunc(r.of("d", sample.Stalled, slowed),
		func(s sample.Sample) bool { return s.N < int64(120*time.Millisecond) })
	assert.GreaterOrEqual(t, len(stalls), 3)
	assert.GreaterOrEqual(t, len(r.of("d", sample.Continued, slowed)), 3)
	assert.NotEmpty(t, r.of("d", sample.Beat, slowed), "a slow gauge still runs")
	// A busy gauge may log a signal a whole period late, so the signals are counted and not timed.
	periodsBegun := int((r.healed().from-slowed.from)/int64(200*time.Millisecond)) + 1
	assert.LessOrEqual(t, len(r.of("d", sample.Continued, always)), periodsBegun+1,
		"one signal for each period and one for the heal, and none after it")
	assert.NotEmpty(t, r.of("d", sample.Beat, r.healed()))
}

func TestARestartKillsWhatWillNotStop(t *testing.T) {
	withGauges(t, func(t *testing.T, g gauged) {
		g.Edit("compose.yaml", "-name=a", "-name=a, -deaf")
		r := g.measure(0, "duration: 1s", "proc.restart(a, grace=1500ms)@200ms..400ms")
		assert.Equal(t, []string{sample.Started, sample.Terminated, sample.Started}, r.life("a"))
		assert.EqualValues(t, 1, r.fault("proc.restart").Proof["killed_after_grace"])
	})
}

func TestACrashWhileStoppingIsACrash(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ init, end string }{"itself": {"true", "kill -SEGV $$"},
		"behind a wrapper": {"false", "exit 139"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harness.Fixture(t)
			p.Write("crash.sh", "#!/bin/sh\ntrap '"+c.end+"' TERM\nwhile :; do sleep 0.05; done\n")
			p.Edit("compose.yaml", "services:\n",
				"services:\n  brittle: {image: none, init: "+c.init+", x-thesis: {program: ./crash.sh}}\n")
			v := p.Run(1, "--unlocked", "--worlds", "1", "--fault", "proc.restart(brittle)@200ms..400ms")
			require.Len(t, v.Worlds[0].Violations, 1)
			assert.Equal(t, "no-crash/crash", v.Worlds[0].Violations[0].String())
		})
	}
}

func TestProcFaultsThatDoNothingProveNothing(t *testing.T) {
	withGauges(t, func(t *testing.T, g gauged) {
		g = g.inert()
		// A kill or a restart that has no effect ends its world.
		for _, kind := range []string{"proc.kill", "proc.restart"} {
			r := g.measure(2, "duration: 2s, timeouts: {window: 200ms}", "proc.pause(b)@100ms..1500ms",
				"proc.slow(d)@100ms..1500ms", kind+"(a)@1600ms..2s")
			assert.ElementsMatch(t, []string{"proc.pause", "proc.slow", kind}, r.unproven())
			for _, gauge := range []string{"a", "d"} {
				assert.Equal(t, []string{sample.Started}, r.life(gauge))
			}
			assert.NotEmpty(t, r.of("b", sample.Beat, r.during("proc.pause")))
		}
	})
}
