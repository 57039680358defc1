package lock

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/thesis/thesis/internal/oracle/definition"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// checkTimes refuses a history in which a lease cannot be measured.
func checkTimes(h definition.History, lease time.Duration) error {
	if lease == 0 {
		return nil
	}
	if !slices.ContainsFunc(h.Ops, func(op *history.Op) bool { return op.End != 0 }) {
		return errors.New("lease needs the time of each record, and this history has none")
	}
	first, last, quickest := int64(math.MaxInt64), int64(0), int64(math.MaxInt64)
	for _, op := range h.Ops {
		if op.Type != oracle.Ok {
			continue
		} else if !op.Timed() {
			return op.Errorf("lease needs the time of each record, and one of this operation has none")
		}
		first, last, quickest = min(first, op.Start), max(last, op.End), min(quickest, op.End-op.Start)
	}
	// A clock that counts nanoseconds from a boot can look like a date too, but then its times make sense as they are.
	tooBrief := time.Duration(last-first) < lease || time.Duration(quickest) < 10*time.Microsecond
	if unit := epochUnit(first, last); h.Foreign && unit != "" && tooBrief {
		return fmt.Errorf("lease reads integer times as nanoseconds, but these look like %s since 1970, as %d does: "+
			"write them in nanoseconds or, if they are, count them from 0", unit, first)
	}
	return nil
}

// epochUnit names the unit, if there is one, in which two times are dates from 2001 to 2049 within a week.
func epochUnit(first, last int64) string {
	const earliest, latest, week = 1e9, 25e8, 7 * 24 * 3600
	for unit, perSecond := range map[string]int64{"seconds": 1, "milliseconds": 1e3, "microseconds": 1e6} {
		if first/perSecond >= earliest && first/perSecond < latest && (last-first)/perSecond < week {
			return unit
		}
	}
	return ""
}
