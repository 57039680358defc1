package backend

import "github.com/thesis/thesis/internal/system"

// Screened is a Backend whose services run the host's programs, and see only part of the host.
type Screened interface {
	// Withheld says why a service cannot use a file, or a command on PATH, that the host has, and
	// what to change. Both are empty if the host lacks it too, or if the service can use it.
	Withheld(svc system.Service, name string) (why, hint string)
}
