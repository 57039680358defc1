package system

import "time"

// Health is a command that exits 0 inside a service once it is healthy.
type Health struct {
	Command []string
	Timeout time.Duration
}

// HealthPace is when Docker would run a service's health check.
type HealthPace struct{}
