//go:build !linux

package world

// Reexec returns: worlds run only on Linux.
func Reexec() {}
