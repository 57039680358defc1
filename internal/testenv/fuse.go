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
