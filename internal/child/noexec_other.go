//go:build !linux

package child

// Noexec reports whether a path is known to be on a mount from which no program may run.
func Noexec(string) bool { return false }
