package system

// FORWARD: use package backend/all. This file goes.
const (
	Embedded = "embedded"
	Docker   = "docker"
)

// Check is a FORWARD: use Unmet.
func (s System) Check(string) error { return s.Unmet(^Programs) }
