package embedded

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/test/gauge/sample"
)

// watchingMachines has every gauge watch its own machine, each in another kind of container.
func (g gauged) watchingMachines() gauged {
	if g.backend == "docker" || g.fromImage {
		testenv.NeedRareKernelPaths(g.T)
	}
	testenv.NeedFUSE(g.T)
	testenv.NeedClocks(g.T)
	g.Write("compose.yaml", strings.ReplaceAll(g.Read("compose.yaml"), `"-peers=a,b,c,d"`, "-machine"))
	g.Edit("compose.yaml", "-name=store", "-name=store, -machine")
	g.Edit("compose.yaml", "  a: {", "  a: {init: true, ")
	g.Edit("compose.yaml", "  c: {", "  c: {read_only: true, ")
	g.Edit("compose.yaml", "  d: {", "  d: {user: '1000:1000', ")
	dockerfile := g.Read("Dockerfile")
	for _, dir := range []string{"/data/", "/tmp/", "/var/tmp/"} {
		dockerfile += "COPY --chown=1000:1000 Dockerfile " + dir + "\n"
	}
	g.Write("Dockerfile", dockerfile+"VOLUME /var/tmp\n")
	return g
}

// attempts lists those that a gauge both began and ended within a span. There must be one.
func (r readings) attempts(gauge, what string, within span) []sample.Sample {
	r.t.Helper()
	found := slices.DeleteFunc(r.of(gauge, what, within), func(s sample.Sample) bool { return !within.has(s.Sent) })
	require.NotEmpty(r.t, found, "%s tried no %s", gauge, what)
	return found
}

// outcomes lists the errors that such attempts met, with "" for none.
func (r readings) outcomes(gauge, what string, within span) []string {
	r.t.Helper()
	seen := map[string]bool{}
	for _, s := range r.attempts(gauge, what, within) {
		seen[s.Peer] = true
	}
	return slices.Sorted(maps.Keys(seen))
}

// requireAhead allows for the time between the gauge's readings of the two clocks.
func (r readings) requireAhead(gauge string, by time.Duration, within span) {
	r.t.Helper()
	for _, s := range r.attempts(gauge, sample.Wall, within) {
		require.InDelta(r.t, int64(by), s.N, float64(s.At-s.Sent), gauge)
	}
}

var (
	fine = []string{""}
	// Each gauge is under faults that the others are not, and store under none.
	machineFaults = []string{
		"clock.jump(a, by=-1h)@200ms..3s",
		"clock.jump(a, by=24h, clock=both)@500ms..2s",
		"disk.error(a, on=sync)@500ms..2s",
		"clock.drift(b, rate=3)@500ms..2s",
		"disk.full(b)@500ms..2s",
		"disk.latency(c, delay=200ms, on=sync)@500ms..2s",
		"fd.limit(d, max=32)@500ms..2s",
		"mem.limit(d, max=512MiB)@500ms..2s",
	}
)

func TestClockDiskAndLimitFaultsAreSeenFromInside(t *testing.T) { withGauges(t, seeMachineFaults) }

func seeMachineFaults(t *testing.T, g gauged) {
	r := g.watchingMachines().measure(0, "duration: 4s", machineFaults...)

	inner, outer := r.during("clock.jump(a, by=24h"), r.during("clock.jump(a, by=-1h")
	r.requireAhead("a", 23*time.Hour, inner)
	r.requireAhead("a", -time.Hour, span{r.fault("clock.jump(a, by=24h").End + int64(r.doubt), outer.to})
	assert.InDelta(t, int64(24*time.Hour), r.attempts("a", sample.Monotonic, r.healed())[0].N, float64(time.Minute))
	drifted := r.attempts("b", sample.Monotonic, r.during("clock.drift"))
	first, last := drifted[0], drifted[len(drifted)-1]
	assert.InDelta(t, 2*(last.At-first.At), last.N-first.N, float64(3*(first.At-first.Sent+last.At-last.Sent)))
	assert.Greater(t, last.N, first.N)

	assert.Equal(t, []string{"EIO"}, r.outcomes("a", sample.Synced, r.during("disk.error")))
	assert.Equal(t, fine, r.outcomes("a", sample.Unsynced, r.during("disk.error")), "only syncs fail")
	for _, path := range []string{sample.Synced, sample.Layer, sample.Declared} {
		assert.Contains(t, r.outcomes("b", path, r.during("disk.full")), "ENOSPC", path)
	}
	quick := func(s sample.Sample) bool { return s.At-s.Sent < int64(200*time.Millisecond) }
	assert.False(t, slices.ContainsFunc(r.attempts("c", sample.Synced, r.during("disk.latency")), quick))
	assert.True(t, slices.ContainsFunc(r.attempts("store", sample.Synced, r.during("disk.latency")), quick))
	assert.True(t, slices.ContainsFunc(r.attempts("c", sample.Synced, r.healed()), quick))
	assert.Equal(t, []string{"EROFS"}, r.outcomes("c", sample.Layer, always), "read_only still holds")

	assert.Equal(t, []string{"EMFILE"}, r.outcomes("d", sample.Descriptors, r.during("fd.limit")))
	assert.Equal(t, []string{"ENOMEM"}, r.outcomes("d", sample.Memory, r.during("mem.limit")))
	assert.Less(t, r.attempts("d", sample.Descriptors, r.during("fd.limit"))[0].N, int64(32))
	assert.Less(t, r.attempts("d", sample.Memory, r.during("mem.limit"))[0].N*sample.Piece, int64(512<<20))

	r.requireWell("store", always)
	for _, gauge := range []string{"a", "b", "c", "d"} {
		r.requireWell(gauge, r.healed())
	}
}

func (r readings) requireWell(gauge string, within span) {
	r.t.Helper()
	r.requireAhead(gauge, 0, within)
	for _, what := range []string{sample.Synced, sample.Unsynced, sample.Descriptors, sample.Memory} {
		require.Equal(r.t, fine, r.outcomes(gauge, what, within), "%s of %s", what, gauge)
	}
}

// found returns what a gauge found of a file at its last start, and the size that it last saw before.
func (r readings) found(gauge, path string) (found, left int64) {
	r.t.Helper()
	starts := r.of(gauge, sample.Found+path, always)
	require.Len(r.t, starts, 2, "starts of %s", gauge)
	before := r.attempts(gauge, path, span{always.from, starts[1].At})
	return starts[1].N, before[len(before)-1].N
}

func TestOutagesAndDamageAreSeenFromInside(t *testing.T) { withGauges(t, seeOutagesAndDamage) }

func seeOutagesAndDamage(t *testing.T, g gauged) {
	r := g.watchingMachines().measure(0, "duration: 3s", "clock.jump(a, by=1h)@0s..3s",
		"disk.power(a)@1s..1500ms", "disk.power(b, torn=true)@1s..1500ms", "disk.corrupt(c, bytes=3)@1s..1500ms", "proc.kill(d)@1s..1500ms")

	for _, path := range []string{sample.Unsynced, sample.Layer, sample.Declared} {
		found, left := r.found("a", path)
		assert.Less(t, found, left, path)
		found, left = r.found("d", path)
		assert.GreaterOrEqual(t, found, left, "a kill loses nothing of %s", path)
	}
	// The gauge may have been killed between a sync and its report.
	found, left := r.found("a", sample.Synced)
	assert.Contains(t, []int64{left, left + sample.Record}, found)
	found, left = r.found("b", sample.Synced)
	assert.Greater(t, found, left)
	assert.NotZero(t, found%sample.Record)
	assert.Equal(t, sample.Record-found%sample.Record, r.fault("disk.power(b").Proof["bytes_torn_off"])
	for gauge, want := range map[string]int64{"a": 0, "b": 0, "c": 3, "d": 0} {
		assert.Equal(t, want, r.of(gauge, sample.Flipped, always)[1].N, gauge)
	}

	// The new process is under the jump from its first reading.
	reborn := r.of("a", sample.Flipped, always)[1].At
	r.requireAhead("a", time.Hour, span{reborn, r.during("clock.jump").to})
}

func TestMachineFaultsThatDoNothingProveNothing(t *testing.T) {
	withGauges(t, func(t *testing.T, g gauged) {
		g = g.watchingMachines().inert()
		// A kill that has no effect ends its world.
		r := g.measure(2, "duration: 4s, timeouts: {window: 300ms}",
			append(slices.Clone(machineFaults), "disk.power(a)@3s..4s")...)
		assert.ElementsMatch(t, []string{
			"clock.jump", "clock.drift", "disk.error", "disk.full", "disk.latency", "disk.power",
			"fd.limit", "mem.limit",
		}, r.unproven())
		for _, gauge := range []string{"a", "b", "c", "d"} {
			r.requireWell(gauge, always)
		}
		r = g.measure(2, "duration: 1s, timeouts: {window: 300ms}", "disk.corrupt(a)@200ms..400ms")
		assert.Equal(t, []string{"disk.corrupt"}, r.unproven())
	})
}
