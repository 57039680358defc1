package text

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Kilo is the number of bytes in a kB, and of kB in an MB. A KiB is always 1024 bytes.
type Kilo float64

// The two meanings. Each flag and key keeps the one that it was released with.
const (
	Decimal Kilo = 1000
	Binary  Kilo = 1024
)

var size = regexp.MustCompile(`^(.*[\d.]) ?(?:([kmgtp])(i?))?b?$`)

// ParseSize reads a number of bytes, such as 512, 500MB or "1.5 GiB", and reports whether it is one from least to most.
func ParseSize(written string, kilo Kilo, least, most int64) (int64, bool) {
	m := size.FindStringSubmatch(strings.ToLower(written))
	if m == nil {
		return 0, false
	}
	if m[3] != "" {
		kilo = Binary
	}
	n, err := strconv.ParseFloat(m[1], 64)
	n = math.Round(n * math.Pow(float64(kilo), float64(strings.IndexAny("kmgtp", m[2])+1)))
	return int64(n), err == nil && n >= float64(least) && n <= float64(most)
}
