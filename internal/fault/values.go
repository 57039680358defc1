package fault

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/thesis/thesis/internal/text"
)

const million = 1_000_000

// plain makes a Param's Plain from a way to read a value and a way to spell it.
func plain[T any](read func(string) (T, error), spell func(T) string) func(string) (string, error) {
	return func(text string) (string, error) {
		value, err := read(text)
		return spell(value), err
	}
}

// valueOf reads a parameter, which was checked when the fault was planned.
func valueOf[T any](s Site, p Param, read func(string) (T, error)) T {
	value, _ := read(s.Param(p))
	return value
}

func durationWithin(least, most time.Duration) func(string) (string, error) {
	return plain(func(text string) (time.Duration, error) {
		d, err := time.ParseDuration(text)
		if err != nil || d < least || d > most {
			return 0, fmt.Errorf("%q is not a duration from %s to %s", text, least, most)
		}
		return d, nil
	}, time.Duration.String)
}

var decimal = regexp.MustCompile(`^\d*\.?\d+$`)

// readScaled reads a decimal number, multiplied by scale.
func readScaled(text string, scale, least, most int64) (int64, bool) {
	number, err := strconv.ParseFloat(text, 64)
	number = math.Round(number * float64(scale))
	return int64(number), err == nil && decimal.MatchString(text) && number >= float64(least) && number <= float64(most)
}

func spellScaled(n, scale int64) string {
	return strconv.FormatFloat(float64(n)/float64(scale), 'f', -1, 64)
}

// readShare reads a percentage above 0, in parts per million.
func readShare(text string) (int64, error) {
	number, marked := strings.CutSuffix(text, "%")
	if share, ok := readScaled(number, million/100, 1, million); ok && marked {
		return share, nil
	}
	return 0, fmt.Errorf("%q is not a share from 0.0001%% to 100%%", text)
}

func spellShare(share int64) string { return spellScaled(share, million/100) + "%" }

func readCount(text string) (int64, error) {
	count, err := strconv.ParseInt(text, 10, 31)
	if err != nil || count < 1 {
		return 0, fmt.Errorf("%q is not a whole number above 0", text)
	}
	return count, nil
}

func spellCount(count int64) string { return strconv.FormatInt(count, 10) }

var sizeUnits = []string{"", "KiB", "MiB", "GiB"}

// readSize reads a number of bytes. As in Compose files, each unit is 1024 of the last.
func readSize(written string) (int64, error) {
	if size, ok := text.ParseSize(written, text.Binary, 1, 1<<50); ok {
		return size, nil
	}
	return 0, fmt.Errorf("%q is not a size such as 512, 64KiB or 1.5GiB", written)
}

func spellSize(size int64) string {
	power := 0
	for ; size != 0 && size%1024 == 0 && power+1 < len(sizeUnits); power++ {
		size /= 1024
	}
	return spellCount(size) + sizeUnits[power]
}
