package corpus

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/thesis/thesis/pkg/schema"
)

// Size is a number of bytes.
type Size int64

var sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([kmgt])(i?))?b?$`)

// ParseSize reads "500MB", "1.5 GiB" or a bare number of bytes.
func ParseSize(text string) (Size, error) {
	if m := sizePattern.FindStringSubmatch(strings.ToLower(text)); m != nil {
		n, err := strconv.ParseFloat(m[1], 64)
		base := 1000.0
		if m[3] != "" {
			base = 1024
		}
		if m[2] != "" {
			for range strings.Index("kmgt", m[2]) + 1 {
				n *= base
			}
		}
		if err == nil && n <= schema.MaxInt {
			return Size(n), nil
		}
	}
	return 0, fmt.Errorf("%q is not a size such as 500MB or 2GiB", text)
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
