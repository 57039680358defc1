package corpus

import (
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

// Size is a number of bytes.
type Size int64

// ParseSize reads "500MB", which is decimal, "1.5 GiB" or a bare number of bytes.
func ParseSize(written string) (Size, error) {
	if n, ok := text.ParseSize(written, text.Decimal, 0, schema.MaxInt); ok {
		return Size(n), nil
	}
	return 0, fmt.Errorf("%q is not a size such as 500MB or 2GiB", written)
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Size) UnmarshalText(text []byte) (err error) {
	*s, err = ParseSize(string(text))
	return err
}

func (s Size) String() string {
	if s < 1000 {
		return fmt.Sprintf("%d B", int64(s))
	}
	n, unit := float64(s)/1000, 0
	for ; n >= 1000 && unit < 3; unit++ {
		n /= 1000
	}
	return fmt.Sprintf("%.1f %cB", n, "kMGT"[unit])
}

// Age is a length of time that may be written in days or weeks.
type Age time.Duration

const day = Age(24 * time.Hour)

var agePattern = regexp.MustCompile(`^(\d{1,4}(?:\.\d+)?)([dw])$`)

// ParseAge reads "30d", "2w" or a duration such as "36h".
func ParseAge(text string) (Age, error) {
	if m := agePattern.FindStringSubmatch(text); m != nil {
		n, err := strconv.ParseFloat(m[1], 64)
		if m[2] == "w" {
			n *= 7
		}
		return Age(n * float64(day)), err
	}
	if d, err := time.ParseDuration(text); err == nil && d >= 0 {
		return Age(d), nil
	}
	return 0, fmt.Errorf("%q is not an age such as 30d, 2w or 12h", text)
}

func (a Age) String() string {
	if a > 0 && a%day == 0 {
		return fmt.Sprintf("%dd", a/day)
	}
	return time.Duration(a).String()
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *Age) UnmarshalText(text []byte) (err error) {
	*a, err = ParseAge(string(text))
	return err
}
