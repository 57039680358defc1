package stats

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

// atMost is the binomial probability of k or fewer in n, summed term by term.
func atMost(k, n int, p float64) (sum float64) {
	logFactorial := func(x int) float64 { v, _ := math.Lgamma(float64(x + 1)); return v }
	for i := 0; i <= k; i++ {
		sum += math.Exp(logFactorial(n) - logFactorial(i) - logFactorial(n-i) + float64(i)*math.Log(p) + float64(n-i)*math.Log1p(-p))
	}
	return sum
}

func TestEachEndLeavesExactlyItsTail(t *testing.T) {
	for _, n := range []int{1, 2, 3, 10, 59, 300, 100_000} {
		for _, k := range []int{0, 1, n / 3, n / 2, n - 1, n} {
			low, high := Interval(k, n, Confidence)
			if k == 0 {
				require.Zero(t, low)
			} else {
				require.InDelta(t, 0.025, 1-atMost(k-1, n, low), 1e-7, "%d of %d", k, n)
			}
			if k == n {
				require.InDelta(t, 1, high, 0)
			} else {
				require.InDelta(t, 0.025, atMost(k, n, high), 1e-7, "%d of %d", k, n)
			}
		}
		require.InDelta(t, 0.05, math.Pow(1-Excluded(n), float64(n)), 1e-9)
	}
}

func TestWordsRoundOutwards(t *testing.T) {
	require.Equal(t, "3 of 10 (95% interval 6.6% to 65.3%)", Describe(3, 10))
	require.Equal(t, "0 of 0 (95% interval 0% to 100%)", Describe(0, 0))
	require.Equal(t, "2.5% to 100%", Range(1, 1))
	require.Contains(t, Worth(1), "above 95%")
	require.Contains(t, Worth(3), "above 63.2%")
	require.Contains(t, Worth(10_000), "above 0.03%")
	low, high := PPM(Interval(3, 10, Confidence))
	require.Equal(t, []int64{66739, 652453}, []int64{low, high})
}
