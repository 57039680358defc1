// Package stall notices when this process did not run, because it was suspended, frozen or starved,
// and keeps that time from counting against whatever it waits for.
package stall

import "time"

// Span is the time between two readings of one clock.
type Span struct{ From, To time.Duration }

// Length is how long the span lasted.
func (s Span) Length() time.Duration { return s.To - s.From }

// Stalls are the spans in which a process did not run.
type Stalls []Span

// Cost returns how much of a wait the stalls may have taken: their own time and, once more, that of the
// longest. Whatever backed off during a stall, as TCP does, takes up to as long again to come back, so a
// stall that ended just before the wait has a cost too.
func (all Stalls) Cost(wait Span) time.Duration {
	var during, after time.Duration
	for _, s := range all {
		if s.From < wait.To {
			during += max(0, min(s.To, wait.To)-max(s.From, wait.From))
			after = max(after, s.Length()-max(0, wait.From-s.To))
		}
	}
	return during + after
}

// Explain reports whether a wait passed its limit, but by less than the stalls cost it. Nobody can then
// say whether the limit would have been kept.
func (all Stalls) Explain(wait Span, limit time.Duration) bool {
	excess := wait.Length() - limit
	return excess >= 0 && excess < all.Cost(wait)
}
