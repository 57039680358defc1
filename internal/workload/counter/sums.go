package counter

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math/big"
	"slices"

	"github.com/thesis/thesis/internal/workload"
)

const (
	// mostBits bounds a count, as the oracle does.
	mostBits = 60
	// mostSums bounds the memory of makes.
	mostSums = 1 << 22
)

// countOf reads an integer, in any spelling that JSON has for it and with or without quotes. null is 0.
func countOf(value json.RawMessage) (int64, bool) {
	const longest = 40
	if string(value) == "null" {
		return 0, true
	} else if len(value) > longest {
		return 0, false
	}
	f, _, err := big.ParseFloat(string(bytes.Trim(value, `"`)), 10, 4*longest, big.ToZero)
	if err != nil {
		return 0, false
	}
	n, accuracy := f.Int64()
	return n, accuracy == big.Exact && -1<<mostBits <= n && n <= 1<<mostBits
}

func sum(amounts []int64) (all int64) {
	for _, n := range amounts {
		all += n
	}
	return all
}

// makes reports whether some of the amounts come to a target.
func makes(amounts []int64, target int64) (bool, error) {
	// An amount below 0 is taken from the start, and its size is then what may be added.
	counts := map[int64]int{}
	for _, n := range amounts {
		target -= min(n, 0)
		counts[max(n, -n)]++
	}
	var sizes []int64
	for size, count := range counts {
		// Two of a size are one of twice that size, once there are enough to keep one for the odd sums.
		for ; count > 2; size, count = 2*size, (count-1)/2 {
			sizes = append(sizes, slices.Repeat([]int64{size}, 2-count%2)...)
		}
		sizes = append(sizes, slices.Repeat([]int64{size}, count)...)
	}
	slices.SortFunc(sizes, func(a, b int64) int { return cmp.Compare(b, a) })
	// wanted holds what may be left of the target, and left is what the sizes yet to be tried come to.
	wanted, left := []int64{target}, sum(sizes)
	for _, size := range sizes {
		left -= size
		for _, n := range wanted {
			wanted = append(wanted, n-size)
		}
		wanted = slices.DeleteFunc(wanted, func(n int64) bool { return n < 0 || n > left })
		slices.Sort(wanted)
		if wanted = slices.Compact(wanted); len(wanted) > mostSums {
			return false, workload.ErrTooHard
		}
	}
	return slices.Contains(wanted, 0), nil
}
