package corpus

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/schema"
)

func TestOnlyLikeTrialsPool(t *testing.T) {
	c := Open(t.TempDir())
	for _, s := range []sample{
		{worlds: "PF", class: "stale"}, {worlds: "PIP"}, {},
		{worlds: "P", profile: "other"}, {worlds: "P", system: "rebuilt"},
		{worlds: "FP", class: "stale", command: "replay"}, {worlds: "P", command: "replay"},
	} {
		seal(t, c, s)
	}
	runs := index(t, c).Runs
	relocked := *runs[0].Summary
	relocked.Lock = schema.Sum(nil)
	pools := Pools(append(runs, Entry{Summary: &relocked, ID: "relocked"}, Entry{ID: "unreadable"}))
	var counts [][5]int
	for _, p := range pools {
		counts = append(counts, [5]int{p.Runs, p.Trials, p.Failures, p.Plans, p.NotTrials})
	}
	require.Equal(t, [][5]int{{3, 4, 1, 3, 2}, {1, 1, 0, 1, 0}, {1, 1, 0, 1, 0}, {2, 2, 1, 1, 0}, {1, 1, 0, 1, 0}, {1, 2, 1, 2, 0}}, counts)
	require.Equal(t, map[string]int{"linearizable-kv/stale": 1}, pools[0].Bugs)
	require.Equal(t, map[schema.Code]int{schema.FaultNoEffect: 1}, pools[0].Reasons)
}
