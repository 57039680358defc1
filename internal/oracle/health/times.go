package health

import (
	"math"

	"github.com/thesis/thesis/pkg/oracle"
)

// times places a world's events in the log of one service, as offsets.
type times struct {
	// The log is known to be from before the first fault up to calmUntil, and from after it from faultedFrom on.
	// They differ only in a world that was recorded without the event calm-end.
	calmUntil, faultedFrom int64
	starts                 []int64
	excuses                excuses
}

func timesOf(service string, events []oracle.Event) times {
	t := times{calmUntil: math.MaxInt64, faultedFrom: math.MaxInt64, excuses: excusesOf(service, events)}
	var latest int64
	faulted := false
	for _, e := range events {
		switch {
		case e.Type == oracle.EventFault && !faulted:
			t.calmUntil, faulted = latest, true
		case e.Service != service:
		case e.Type == oracle.EventCalmEnd:
			t.calmUntil, t.faultedFrom, faulted = e.LogOffset, e.LogOffset, true
		case e.Type == oracle.EventStart:
			if t.starts, latest = append(t.starts, e.LogOffset), e.LogOffset; faulted {
				t.faultedFrom = min(t.faultedFrom, e.LogOffset)
			}
		}
	}
	return t
}
