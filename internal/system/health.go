package system

import (
	"cmp"
	"time"
)

// Health is a command that exits 0 inside a service once it is healthy.
type Health struct {
	Command []string
	Timeout time.Duration
	// Exposed are the TCP ports that the service's image declares. A backend with Images fills them in.
	Exposed []int `json:",omitempty"`
}

// HealthPace is when Docker would run a service's health check. A field that is 0 has Docker's default.
type HealthPace struct {
	Interval, StartPeriod, StartInterval time.Duration `json:",omitzero"`
	Retries                              int           `json:",omitzero"`
	// SlowStart says that a pass counts only at Docker's times.
	SlowStart bool `json:",omitzero"`
}

// Or takes each field that is not set from another pace, as Docker does from the image's.
func (p HealthPace) Or(other HealthPace) HealthPace {
	return HealthPace{
		Interval: cmp.Or(p.Interval, other.Interval), Retries: cmp.Or(p.Retries, other.Retries),
		StartPeriod:   cmp.Or(p.StartPeriod, other.StartPeriod),
		StartInterval: cmp.Or(p.StartInterval, other.StartInterval), SlowStart: p.SlowStart,
	}
}

var dockerPace = HealthPace{Interval: 30 * time.Second, StartInterval: 5 * time.Second, Retries: 3}

// After returns when Docker would run the next check of a service that is not yet healthy, if the last ended at the
// given time. Both count from the service's start, so After(0) is the first check.
func (p HealthPace) After(last time.Duration) time.Duration {
	if p = p.Or(dockerPace); last < p.StartPeriod {
		return last + p.StartInterval
	}
	return last + p.Interval
}

// Unhealthy returns how long after its start Docker would give up on a service whose check keeps failing.
func (p HealthPace) Unhealthy() time.Duration {
	p = p.Or(dockerPace)
	// Failures count from the first check that is not in the start period.
	first := p.Interval
	if p.StartPeriod > 0 {
		first = (p.StartPeriod + p.StartInterval - 1) / p.StartInterval * p.StartInterval
	}
	return first + time.Duration(p.Retries-1)*p.Interval
}
