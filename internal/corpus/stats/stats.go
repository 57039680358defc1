// Package stats says what "k of n" trials show about a rate, by the exact
// binomial method of Clopper and Pearson.
package stats

import (
	"fmt"
	"math"
	"strconv"

	"gonum.org/v1/gonum/mathext"
)

// Confidence is the level of every interval that thesis prints.
const Confidence = 0.95

// Interval returns the two-sided interval for the rate of something seen k times
// in n trials, where 0 ≤ k ≤ n. With no trials it is [0, 1].
func Interval(k, n int, confidence float64) (low, high float64) {
	oneSided := (1 + confidence) / 2
	return Lower(k, n, oneSided), Upper(k, n, oneSided)
}

// Lower returns the one-sided bound: a lower rate would give k or more of n with
// a probability under 1 − confidence.
func Lower(k, n int, confidence float64) float64 {
	if k <= 0 {
		return 0
	}
	return mathext.InvRegIncBeta(float64(k), float64(n-k+1), 1-confidence)
}

// Upper returns the one-sided bound: a higher rate would give k or fewer of n
// with a probability under 1 − confidence.
func Upper(k, n int, confidence float64) float64 {
	if k >= n {
		return 1
	}
	return mathext.InvRegIncBeta(float64(k+1), float64(n-k), confidence)
}

// Excluded is what n passing worlds are worth: any per-world failure rate above
// it would, at Confidence, have shown a failure.
func Excluded(n int) float64 { return Upper(0, n, Confidence) }

// Worth says Excluded in words.
func Worth(n int) string {
	return fmt.Sprintf("at 95%% confidence, this excludes a per-world failure rate above %s", percent(Excluded(n), math.Ceil))
}

// Describe spells k of n with its interval: "3 of 10 (95% interval 6.6% to 65.3%)".
func Describe(k, n int) string {
	return fmt.Sprintf("%d of %d (95%% interval %s)", k, n, Range(k, n))
}

// Range spells the interval of k of n. It rounds outwards, so that it never
// claims more than the trials show.
func Range(k, n int) string {
	low, high := Interval(k, n, Confidence)
	return percent(low, math.Floor) + " to " + percent(high, math.Ceil)
}

// PPM returns an interval in parts per million, as documents hold rates, rounded outwards.
func PPM(low, high float64) (lowPPM, highPPM int64) {
	return int64(math.Floor(settle(low * 1e6))), int64(math.Ceil(settle(high * 1e6)))
}

// percent keeps one decimal, or two significant digits if that is more.
func percent(rate float64, round func(float64) float64) string {
	p, scale := rate*100, 10.0
	for p > 0 && p*scale < 10 {
		scale *= 10
	}
	return strconv.FormatFloat(round(settle(p*scale))/scale, 'f', -1, 64) + "%"
}

// settle drops the last bits, so that 95.00000000000001 does not round up.
func settle(x float64) float64 { return math.Round(x*1e6) / 1e6 }
