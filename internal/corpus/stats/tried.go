package stats

import "github.com/thesis/thesis/pkg/schema"

// Tried counts, by kind, the faults that proved their effect in worlds that ended PASS or FAIL.
func Tried(results []schema.Result) map[string]int {
	tried := map[string]int{}
	for _, r := range results {
		for _, f := range r.Faults {
			if r.Verdict.IsTrial() && len(f.Proof) > 0 {
				tried[f.Kind]++
			}
		}
	}
	return tried
}
