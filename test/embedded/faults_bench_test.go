//go:build bench

package embedded

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/test/gauge/sample"
)

// TestBenchStamps compares each stamp of a partition with the edge of the gap that it left in a gauge's beats.
func TestBenchStamps(t *testing.T) {
	const windows, spacing = 20, 200 * time.Millisecond
	var faults []string
	for i := range time.Duration(windows) {
		faults = append(faults, fmt.Sprintf("net.partition(a)@%s..%s", (i+1)*spacing, (i+1)*spacing+spacing/2))
	}
	for _, backend := range []string{"embedded", "docker"} {
		g := newGauged(t, backend)
		g.Write("compose.yaml",
			strings.ReplaceAll(g.Read("compose.yaml"), `"-peers=a,b,c,d"`, "-peers=b, -stream=false"))
		g.Edit("compose.yaml", "-name=a", "-name=a, -every=1ms")
		r := g.measure(0, "duration: 4500ms", faults...)
		beats := r.beats(sample.UDP, "a", "b", always)
		var starts, heals []time.Duration
		for i := 1; i < len(beats); i++ {
			if before, after := beats[i-1], beats[i]; after.N > before.N+1 {
				f := r.result.Faults[len(starts)]
				starts, heals = append(starts, time.Duration(f.Start-before.Sent).Abs()), append(heals,
					time.Duration(f.End-after.Sent).Abs())
			}
		}
		require.Len(t, starts, windows)
		for name, errors := range map[string][]time.Duration{"start": starts, "heal": heals} {
			slices.Sort(errors)
			fmt.Printf("stamps, %s: a %s is %s from its effect at the median, %s at worst (%d windows; "+
				"beats 1ms apart, clocks within %s; aim 5ms)\n",
				backend, name, errors[windows/2].Round(10*time.Microsecond), errors[windows-1].Round(10*time.Microsecond), windows, r.doubt)
		}
	}
}
