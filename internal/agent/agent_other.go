//go:build !linux

package agent

// Reexec returns: worlds run only on Linux.
func Reexec() {}
