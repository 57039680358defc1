//go:build !linux || race

package script

// confine leaves the limits to the meter: other kernels do not bound address
// space, and the race detector needs a great deal of it.
func confine(Limits) error { return nil }
