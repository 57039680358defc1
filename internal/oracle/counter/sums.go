package counter

import (
	"maps"
	"slices"
	"sort"
)

// mostSpans bounds the memory of sums.
const mostSpans = 1 << 20

// span is the integers from one to another, with both.
type span struct{ from, to int64 }

// sums holds all that some of a list of amounts can come to.
type sums struct {
	// Each sum is least, and so many units as one of the spans has. They rise, and no two touch.
	least, unit int64
	spans       []span
}

// sumsOf returns nil if it runs out of steps or of room. Where amounts repeat or are small, as in any long
// history, there are few spans.
func sumsOf(amounts []int64, steps *int64) *sums {
	s := &sums{spans: []span{{0, 0}}}
	// To leave out an amount below 0 is to add its size to the least sum.
	counts := map[int64]int64{}
	for _, n := range amounts {
		s.least, s.unit = s.least+min(n, 0), gcd(s.unit, max(n, -n))
		counts[max(n, -n)]++
	}
	s.unit = max(s.unit, 1)
	for _, size := range slices.Sorted(maps.Keys(counts)) {
		// Lots of 1, 2, 4… of an amount make up any number of it.
		for lot, left := int64(1), counts[size]; left > 0; lot, left = 2*lot, left-lot {
			s.allow(min(lot, left) * (size / s.unit))
			if *steps -= int64(len(s.spans)); *steps < 0 || len(s.spans) > mostSpans {
				return nil
			}
		}
	}
	return s
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// allow merges the spans with those that are so many units higher.
func (s *sums) allow(units int64) {
	merged := make([]span, 0, 2*len(s.spans))
	for without, with := s.spans, s.spans; len(with) > 0; {
		next := span{with[0].from + units, with[0].to + units}
		if len(without) > 0 && without[0].from <= next.from {
			next, without = without[0], without[1:]
		} else {
			with = with[1:]
		}
		if last := len(merged) - 1; last >= 0 && next.from <= merged[last].to+1 {
			merged[last].to = max(merged[last].to, next.to)
		} else {
			merged = append(merged, next)
		}
	}
	s.spans = merged
}

func (s *sums) has(n int64) bool {
	units := (n - s.least) / s.unit
	at := sort.Search(len(s.spans), func(i int) bool { return s.spans[i].to >= units })
	return (n-s.least)%s.unit == 0 && at < len(s.spans) && s.spans[at].from <= units
}
