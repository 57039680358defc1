//go:build !linux

package procfs

func waits(int) bool { return false }
