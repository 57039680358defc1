package testenv

import (
	"os"
	"testing"
)

// NeedFUSE makes sure that this user may serve a FUSE file system.
func NeedFUSE(t testing.TB) {
	t.Helper()
	NeedTier(t, Live)
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	Need(t, "FUSE", err)
	_ = device.Close()
}

// NeedRareKernelPaths is for a test that may take the kernel, as root, where it seldom goes: to an
// overlay whose upper layer is FUSE, as every disk fault on Docker does, or to the kill of a namespace
// whose traced process waits on FUSE. Such tests run one at a time, with nothing beside them.
func NeedRareKernelPaths(t testing.TB) {
	t.Helper()
	NeedTier(t, Alone)
	NeedFUSE(t)
}
