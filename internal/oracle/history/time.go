package history

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"time"
)

// fraction is the part of a time that follows its point.
type fraction struct {
	of    *int64
	value float64
}

// setTime reads a record's time: a number in any unit, in quotes or not, or a
// timestamp. It reports whether there was one.
func (p *pairer) setTime(op *Op, to *int64, field []byte) (known bool) {
	if *to, known = Integer(field); known || isNull(field) {
		return known
	}
	text := Text(field)
	whole, part, hasPoint := strings.Cut(text, ".")
	n, wholeErr := strconv.ParseInt(whole, 10, 64)
	value, partErr := strconv.ParseFloat("0."+part, 64)
	if wholeErr != nil || partErr != nil {
		*to, known = timestamp(text)
		op.strangeTime = op.strangeTime || !known
		return known
	}
	if text[0] == '-' {
		value = -value
	}
	if *to = n; hasPoint {
		p.fractions = append(p.fractions, fraction{to, value})
	}
	return true
}

// layouts are the forms of a timestamp. The seconds of each may have a fraction.
var layouts = []string{
	time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07",
	"2006-01-02 15:04:05Z07:00", time.DateTime, "2006-01-02 15:04:05Z0700", "2006-01-02 15:04:05Z07",
	"2006-01-02 15:04:05 Z07:00", "2006-01-02 15:04:05 Z0700", "2006-01-02 15:04:05 Z0700 MST",
	"2006-01-02 15:04:05 MST", "2006/01/02 15:04:05", "20060102T150405Z0700", time.RFC1123Z, time.RFC1123,
	time.ANSIC, time.UnixDate,
}

// timestamp gives nanoseconds since 1970 or, for a time of day, since midnight.
func timestamp(text string) (int64, bool) {
	for _, layout := range layouts {
		if t, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			return t.UnixNano(), true
		}
	}
	if t, err := time.Parse(time.TimeOnly, text); err == nil {
		return t.AddDate(1970, 0, 0).UnixNano(), true
	}
	return 0, false
}

// loggedAt returns the date and time that a line of a log begins with, in quotes, or nil.
func loggedAt(line []byte) []byte {
	line = bytes.TrimLeft(line, " \t[")
	stamp := line[:len(line)-len(bytes.TrimLeft(line, "0123456789-/:.,+TZ "))]
	if len(stamp) < len(time.DateTime) {
		return nil
	}
	return appendQuoted(nil, bytes.TrimRight(stamp, " -:,"))
}

// scaleTimes makes whole numbers of times if any has a point. It takes them for
// seconds or, if they would not fit as nanoseconds, for the first finer unit that does.
func (p *pairer) scaleTimes() {
	if len(p.fractions) == 0 {
		return
	}
	unit := int64(time.Second)
	for _, op := range p.ops {
		for unit > 1 && max(op.Start, op.End, -op.Start, -op.End) >= math.MaxInt64/unit-1 {
			unit /= 1000
		}
	}
	for _, op := range p.ops {
		op.Start, op.End = op.Start*unit, op.End*unit
	}
	for _, f := range p.fractions {
		*f.of += int64(math.Round(f.value * float64(unit)))
	}
}
